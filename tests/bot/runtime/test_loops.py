"""The runtime's threads, around handlers and jobs that misbehave."""

import json
import sqlite3
import time
from collections import Counter
from datetime import datetime, timedelta
from threading import Event
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
import sqlalchemy as sa

from bot import alerts
from bot.channels.channel import Channel, Received, RetryLater, SendLimits, Window
from bot.channels.registry import add
from bot.jobs.job import Job
from bot.messages import Incoming, Outgoing, Said, Span
from bot.runtime import monitor
from bot.runtime.inbox import BURST, MOST_CRASHES, MOST_WAITING, InboxLoop, store, waiting
from bot.runtime.loop import Loop
from bot.runtime.outbox import OutboxLoop
from bot.runtime.scheduler import Scheduler
from bot.runtime.service import running
from storage.messaging import inbox, outbox
from storage.messaging.alerts import offer_admin
from tests.faults.processes import eventually, free_port


class Paper(Channel):
    name = "telegram"

    def __init__(self):
        self.sent = []

    def receive(self, store):
        pass

    def send(self, chat, part, edit=""):
        self.sent.append((chat, part.spans[0].text))
        return str(len(self.sent))


@pytest.fixture
def paper(app):
    add(app, channel := Paper())
    return channel


@pytest.fixture
def handled(monkeypatch):
    def handle(app, connection, incoming):
        queue(app, incoming.chat, f"re: {incoming.event.text}", connection)
        if incoming.event.text == "poison":
            raise ValueError
        seen.append((incoming.chat, incoming.event.text))
        return ""

    seen = []
    monkeypatch.setattr("bot.conversation.router.handle", handle)
    return seen


def arrive(app, channel, chat, texts):
    said = [Incoming(chat, Said(text), app.now()) for text in texts]
    store(app, channel, [Received(f"{chat}-{number}", each) for number, each in enumerate(said)])


def queue(app, chat, text, connection=None, urgent=True):
    if connection:
        return outbox.put(connection, chat, Outgoing((Span(text),)), app.now(), urgent)
    with app.db.begin() as connection:
        return queue(app, chat, text, connection, urgent)


def queued(app, chat):
    with app.db.connect() as connection:
        rows = connection.scalars(sa.select(outbox.outbox.c.content).filter_by(chat=chat).order_by(outbox.outbox.c.id))
        return [json.loads(row)["spans"][0]["text"] for row in rows]


def disk_full():
    cause = sqlite3.OperationalError("database or disk is full")
    cause.sqlite_errorcode = sqlite3.SQLITE_FULL
    return sa.exc.OperationalError("INSERT", None, cause)


def test_a_poisoned_update_is_undone_answered_reported_and_passed(make_app, handled):
    app = make_app(quartile_admin_chat=9)
    arrive(app, Paper(), "telegram:1", ["before", "poison", "after"])
    with running(app, [InboxLoop(app, lambda: None)]):
        eventually(lambda: len(handled) == 2)
    before, apology, after = queued(app, "telegram:1")
    assert (before, after) == ("re: before", "re: after") and "poison" not in apology
    assert "skipped" in queued(app, "telegram:9")[0]


def test_an_update_that_has_outlived_many_processes_is_skipped(app, paper, handled):
    arrive(app, paper, "telegram:1", ["kills the process", "after"])
    with app.db.begin() as connection:
        for _ in range(MOST_CRASHES):
            inbox.count_attempt(connection, inbox.first_of_each_chat(connection)[0].id)
    loop = InboxLoop(app, lambda: None)
    while not loop.step():
        pass
    assert handled == [("telegram:1", "after")]


def test_an_update_under_suspicion_waits_while_other_chats_are_served(app, paper, handled):
    arrive(app, paper, "telegram:1", ["perhaps innocent"])
    with app.db.begin() as connection:
        for _ in range(MOST_CRASHES - 1):
            inbox.count_attempt(connection, inbox.first_of_each_chat(connection)[0].id)
    arrive(app, paper, "telegram:2", ["hello"])
    loop = InboxLoop(app, lambda: None)
    while not loop.step():
        pass
    assert handled == [("telegram:2", "hello")]
    assert [update.chat for update in waiting(app)] == ["telegram:1"]


def test_a_full_disk_is_not_taken_for_poison(app, paper, monkeypatch):
    def handle(*_):
        raise disk_full()

    monkeypatch.setattr("bot.conversation.router.handle", handle)
    arrive(app, paper, "telegram:1", ["hello"])
    loop = InboxLoop(app, lambda: None)
    for _ in range(MOST_CRASHES + 1):
        with pytest.raises(sa.exc.OperationalError):
            loop.step()
    with app.db.connect() as connection:
        assert inbox.size(connection) == 1


def test_a_flooding_chat_is_slowed_and_told_once_while_others_are_served(app, paper, handled):
    arrive(app, paper, "telegram:1", map(str, range(1000)))
    arrive(app, paper, "telegram:2", ["polite"])
    loop, began = InboxLoop(app, lambda: None), time.monotonic()
    while not loop.step():
        pass
    loop.step()
    flood = [int(text) for chat, text in handled if chat == "telegram:1"]
    assert handled[1] == ("telegram:2", "polite")
    assert flood == list(range(len(flood)))
    assert BURST <= len(flood) <= BURST + time.monotonic() - began + 1
    assert sum(not text.startswith("re: ") for text in queued(app, "telegram:1")) == 1
    with app.db.connect() as connection:
        assert inbox.size(connection) <= MOST_WAITING


def test_a_database_failure_after_a_send_does_not_repeat_the_message(app, paper, monkeypatch):
    failures, mark_sent = [disk_full()], outbox.mark_sent

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        mark_sent(*arguments)

    monkeypatch.setattr(outbox, "mark_sent", failing_once)
    for text in ("one", "two"):
        queue(app, "telegram:1", text)
    with running(app, [OutboxLoop(app, paper, lambda: True, lambda: None)]):
        eventually(lambda: not queued(app, "telegram:1"))
    assert [text for _, text in paper.sent] == ["one", "two"]


def test_a_limit_holds_across_a_restart_and_nothing_goes_without_the_lock(app, paper):
    paper.limits = SendLimits((Window(3, 900),))
    for chat in range(5):
        queue(app, f"telegram:{chat}", "hello")
    for may_send, total in ((False, 0), (True, 3), (True, 3)):
        sender = OutboxLoop(app, paper, lambda may_send=may_send: may_send, lambda: None)
        while not sender.step():
            pass
        sender.finish()
        assert len(paper.sent) == total


def test_a_wait_that_is_for_everyone_stops_every_chat(app, paper):
    def refuse(*_):
        raise RetryLater(600, everyone=True)

    paper.send = refuse
    for chat in range(2):
        queue(app, f"telegram:{chat}", "hello")
    sender = OutboxLoop(app, paper, lambda: True, lambda: None)
    sender.step()
    sender.finish()
    assert sender.step() > 500


def job(name, due, run, every=timedelta(hours=1)):
    return Job(name, "network", lambda app: list(due), lambda app, key: run(key), every)


def scheduler(app, *jobs):
    by_name = {each.name: each for each in jobs}
    return Scheduler(app, "scheduler", jobs, 4, lambda unit: by_name[unit.job].run(app, unit.key))


def test_each_job_is_asked_at_its_own_interval_even_after_the_clock_is_put_back(app, monkeypatch):
    asked = Counter()

    def counted(name, every):
        return Job(name, "network", lambda app: asked.update([name]) or [], None, every)

    class Earlier(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) - timedelta(hours=1)

    loop = scheduler(app, counted("often", timedelta(milliseconds=20)), counted("seldom", timedelta(hours=1)))
    with running(app, [loop]):
        eventually(lambda: asked["often"] > 5)
        assert asked["seldom"] == 1
        for module in ("apscheduler.schedulers.base", "bot.runtime.scheduler"):
            monkeypatch.setattr(f"{module}.datetime", Earlier)
        before = asked["often"]
        eventually(lambda: asked["often"] > before + 5, timeout=30)


def test_failing_and_endless_units_neither_spin_nor_block_the_rest(app):
    due, runs = {"broken", "endless", *map(str, range(30))}, Counter()

    def run(key):
        runs[key] += 1
        if key == "broken":
            raise ValueError
        due.difference_update({key} - {"endless"})

    unaskable = Job("unaskable", "network", lambda app: 1 / 0, run, timedelta(0))
    began = time.monotonic()
    with running(app, [scheduler(app, unaskable, job("job", due, run))]):
        eventually(lambda: len(due) == 2 and runs["broken"] == 2)
    seconds = time.monotonic() - began
    assert seconds >= 1 and runs["endless"] <= 25 + 20 * seconds
    assert {runs[str(number)] for number in range(30)} == {1}


def test_long_units_of_one_job_do_not_alternate_with_each_short_unit_of_another(app):
    due, order = {"long": list("ab"), "short": list("0123")}, []

    def run(unit):
        order.append(unit.job)
        due[unit.job].remove(unit.key)
        if unit.job == "long":
            time.sleep(0.5)

    with running(app, [Scheduler(app, "scheduler", [job(name, due[name], None) for name in due], 1, run)]):
        eventually(lambda: len(order) == 6)
    assert order == ["long", *["short"] * 4, "long"]


def test_a_change_starts_new_work_at_once_but_not_what_is_already_running(app):
    due, started, release = ["slow"], [], Event()

    def run(key):
        started.append(key)
        release.wait(60)
        due.remove(key)

    with running(app, [loop := scheduler(app, job("job", due, run))]):
        eventually(lambda: started)
        due.append("asked for")
        loop.ask_all()
        eventually(lambda: len(started) > 1)
        release.set()
    assert started == ["slow", "asked for"]


def test_an_alert_is_told_once_until_cleared_and_hides_secrets(make_app):
    app = make_app(x_bearer_token="bearer-secret")
    with app.db.begin() as connection:
        for chat in ("telegram:1", "telegram:2"):
            offer_admin(connection, chat)
    for _ in range(2):
        alerts.alert(app, "x", "X refused bearer-secret.")
    alerts.clear(app, "x")
    alerts.alert(app, "x", "Again.")
    assert queued(app, "telegram:1") == ["⚠️ X refused [hidden].", "⚠️ Again."]


def test_health_and_metrics_show_trouble_and_lateness(make_app, clock):
    address = f"127.0.0.1:{free_port()}"
    app = make_app(quartile_monitor=address)
    queue(app, "telegram:1", "late", urgent=False)
    clock.advance(seconds=90)
    with monitor.serving(app), monitor.serving(app):
        with urlopen(f"http://{address}/metrics") as metrics, urlopen(f"http://{address}/health") as health:
            assert b'quartile_outbox_age_seconds{channel="telegram"} 90.0' in metrics.read()
            assert json.load(health)["healthy"]
        app.watched_loops.add(loop := Loop("poll-telegram"))
        loop.failures = monitor.FAILURES
        with pytest.raises(HTTPError, match="503") as raised:
            urlopen(f"http://{address}/health")
        with raised.value as answer:
            assert json.load(answer)["problems"] == ["poll-telegram keeps failing"]
