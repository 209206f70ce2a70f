"""A wrong clock, and downtime that looks like one."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.runtime.clock_watch import follow_clock
from storage.content import source_holds, spend
from storage.database.clock import clock as clock_table
from storage.database.connection import all_tables
from storage.database.schema import Time
from storage.people import digests, subscribers

YEAR = timedelta(days=365)


def jump(person, by):
    """The clock is out for 35 seconds."""
    return person.wait(seconds=by.total_seconds()).text + person.wait(seconds=35 - by.total_seconds()).text


def times_after(app, moment):
    columns = [column for table in all_tables().sorted_tables if table is not clock_table for column in table.c]
    with app.db.connect() as connection:
        latest = {str(one): connection.scalar(sa.func.max(one)) for one in columns if isinstance(one.type, Time)}
    return [name for name, time in latest.items() if time and time > moment]


@pytest.mark.parametrize("days", [365, 12, -365])
def test_digests_go_on_and_cards_are_kept_after_the_clock_was_out(ada, bot, clock, days):
    card = ada.join().cards[0]
    due, cards = ada.subscriber.next_digest_at, ada.read(digests.latest_cards)
    assert "heard from you" not in jump(ada, timedelta(days=days))
    assert ada.subscriber.next_digest_at == due
    assert times_after(bot.app, clock() + timedelta(days=8)) == []
    assert ada.read(lambda connection, one: digests.card(connection, one, cards[0].id)).item == cards[0].item
    assert "👎" in ada.say("0", reply_to=card).text
    assert ada.wait(days=1).cards


def test_a_clock_that_is_behind_at_every_start_changes_no_history(ada):
    ada.join()
    ada.wait(days=1)
    joined, digest = ada.subscriber.created_at, ada.read(digests.latest)
    for _ in range(2):
        jump(ada, -YEAR)
    assert (ada.subscriber.created_at, ada.read(digests.latest)) == (joined, digest)


def test_a_pause_outlasts_a_jump(ada, clock):
    ada.join()
    ada.say("/pause 10")
    until = ada.subscriber.resume_at
    assert jump(ada, YEAR) == ""
    assert (ada.subscriber.status, ada.subscriber.resume_at) == ("paused", until)
    ada.wait(days=10)
    assert ada.subscriber.status == "active"


def test_a_pause_begun_by_a_wrong_clock_has_its_true_length(ada, clock):
    ada.join()
    ada.wait(days=365)
    ada.say("/pause 10")
    ada.wait(days=-365)
    assert ada.subscriber.resume_at == clock() + timedelta(days=10)


def test_a_year_of_downtime_brings_one_digest_at_once_and_the_purge_a_day_later(ada, clock):
    ada.join()
    [card, *_] = ada.read(digests.latest_cards)
    assert len(ada.wait(days=365)) == 1
    assert clock() < ada.subscriber.next_digest_at <= clock() + timedelta(days=1)
    assert ada.read(lambda connection, one: digests.card(connection, one, card.id))
    assert "heard from you" in ada.wait(days=1).text
    assert not ada.read(lambda connection, one: digests.card(connection, one, card.id))


@pytest.mark.both_databases
def test_holds_and_spend_come_back_with_the_clock(app, clock):
    follow_clock(app)
    clock.advance(days=365)
    follow_clock(app)
    with app.db.begin() as connection:
        source_holds.put(connection, source_holds.Hold("x", "throttled", "", 1, clock(), clock() + timedelta(hours=1)))
        spend.lock(connection, clock().date())
        spend.add(connection, clock().date(), "reading", None, 700)
    clock.advance(days=-365)
    assert follow_clock(app) == YEAR
    with app.db.connect() as connection:
        assert source_holds.by_source(connection)["x"].retry_at == clock()
        assert spend.since(connection, clock().date()) == [spend.Day(clock().date(), 700)]


def test_a_digest_left_a_year_off_by_a_jump_that_nobody_saw_is_brought_back(ada, bot):
    ada.join()
    due = ada.subscriber.next_digest_at
    with bot.app.db.begin() as connection:
        subscribers.change(connection, ada.subscriber.id, next_digest_at=due + YEAR)
    bot.work()
    assert ada.subscriber.next_digest_at == due
