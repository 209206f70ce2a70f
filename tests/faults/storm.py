"""People use the bot while seeded faults hit it. Afterwards, everything that they did and were due is counted."""

import random
import re
import resource
import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.faults.processes import eventually, subscribe
from tests.servers.telegram import SENDING
from tests.servers.telegram_rules import Refusal, too_many_requests

READERS = 4
GARBAGE = [(200, b"\x00\xff"), (200, b'{"ok": true, "result": 7}'), (403, b"<html>"), (404, b"<html>"), (502, b"")]


class Storm:
    def __init__(self, deployment, postgres, seed):
        self.bot, self.telegram, self.postgres = deployment, deployment.telegram, postgres
        self.chance, self.network_chance = random.Random(seed), random.Random(seed)
        self.chats = [self.telegram.chat(100 + number) for number in range(READERS)]
        self.mutes, self.ratings = {chat.id: [] for chat in self.chats}, {}
        self.crashes, self.lost_answers, self.days = 0, Counter(), 0
        self.instances, self.worker = [], None

    def begin(self):
        """Two instances at once throughout, and a worker where there can be one."""
        self.instances = [self.bot.start(until="leading"), self.bot.start()]
        self.worker = self.postgres and self.bot.start("worker")
        for number, chat in enumerate(self.chats):
            subscribe(chat, number, page_size=4)
        for chat in self.chats:
            chat.wait_for("(no")
        self.telegram.fault = self.network_fault

    def network_fault(self, method, parameters):
        if self.network_chance.random() > 0.05:
            return None
        fault = self.network_chance.choice([too_many_requests(1), Refusal(500, "Oops"), "hang up", "lose answer", None])
        if isinstance(fault, Refusal):
            raise fault
        if fault == "lose answer" and method in SENDING:
            self.lost_answers[parameters["chat_id"]] += 1
        return fault or self.network_chance.choice(GARBAGE)

    def use(self, seconds):
        deadline = time.monotonic() + seconds
        while True:
            chat = self.chance.choice(self.chats)
            if self.chance.random() < 0.5:
                self.mutes[chat.id].append(word := f"zq{len(self.mutes[chat.id]):04}x")
                chat.say(f"/mute {word}")
            else:
                card, value = self.chance.choice(list(filter(mark, chat.messages))), self.chance.randrange(4)
                chat.press(card, data=card.buttons[0][value]["callback_data"])
                self.ratings[chat.id, mark(card)] = value
            # On average slower than a chat can be answered. The last pause is short, to catch an update in hand.
            if time.monotonic() + (pause := self.chance.uniform(0, 0.6)) > deadline:
                return time.sleep(pause / 20)
            time.sleep(pause)

    def leader(self):
        def leads(process):
            return len(self.bot.events(process, "leading")) > len(self.bot.events(process, "lock_lost"))

        assert [process.poll() for process in self.instances] == [None, None]
        return eventually(lambda: next(filter(leads, self.instances), None))

    def kill(self):
        """Mostly the leader, at work. Otherwise its children, the worker, or the other instance as it starts."""
        leader, roll = self.leader(), self.chance.random()
        self.use(self.chance.expovariate(1))
        if roll < 0.1:
            for child in psutil.Process(leader.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        elif roll < 0.2 and self.worker:
            self.bot.kill(self.worker)
            self.worker = self.bot.start("worker")
        else:
            victim = leader if roll < 0.9 else next(each for each in self.instances if each is not leader)
            self.bot.kill(victim)
            self.instances[self.instances.index(victim)] = self.bot.start()
            self.crashes += 1

    def lose_database(self):
        """Postgres crashes. Under SQLite no file can be written, as when the disk is full."""
        self.leader()
        # A process that cannot open its database at start-up exits and says so, which is no fault to survive.
        for process in self.instances:
            eventually(lambda one=process: self.bot.events(one, "leading") or self.bot.events(one, "standing_by"))
        if self.worker:
            eventually(lambda: self.bot.events(self.worker, "worker_ready"))
        self.use(0.3)
        if self.postgres:
            self.postgres.crash()
            self.use(1)
            self.postgres.start()
            self.crashes += 1
            return
        for size in (0, resource.RLIM_INFINITY):
            for parent in (psutil.Process(process.pid) for process in self.instances):
                parent.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
                for child in parent.children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            self.use(1.5)

    def put_clock_back(self):
        self.bot.advance(hours=-1)
        self.use(0.5)
        self.bot.advance(hours=1)

    def next_day(self, down_for_days=0):
        """Digests fall due, and the faults go on while they are made and sent."""
        eventually(lambda: self.bot.count("digests", "local_date IS NOT NULL") == self.days * READERS)
        self.days += 1
        if down_for_days:
            for process in self.instances:
                self.bot.kill(process)
            self.crashes += 1
            self.use(0.3)
        self.bot.advance(days=1 + down_for_days, minutes=5)
        if down_for_days:
            self.instances = [self.bot.start(), self.bot.start()]

    def check(self):
        """Returns how many messages came twice."""
        self.telegram.fault = lambda *_: None
        eventually(lambda: self.bot.count("digests", "local_date IS NOT NULL") >= self.days * READERS)
        eventually(self.is_quiet, timeout=600)
        assert not self.bot.count("alerts", "key LIKE 'update%' OR key LIKE 'dropped%'")
        per_chat = "FROM {} JOIN subscribers ON subscribers.id = subscriber_id WHERE chat = '{}'".format
        repeats = 0
        for chat in self.chats:
            dates = self.bot.rows(f"SELECT local_date {per_chat('digests', chat.address)} AND local_date IS NOT NULL")
            assert len(dates) == self.days
            cards = self.bot.rows(f"SELECT original_id {per_chat('cards', chat.address)} ORDER BY cards.id")
            shown = [mark(message) for message in chat.messages if mark(message)]
            assert list(dict.fromkeys(shown)) == [number_of(post) for (post,) in cards]
            ratings = self.bot.rows(f"SELECT original_id, value {per_chat('ratings', chat.address)}")
            given = {post: value for (rater, post), value in self.ratings.items() if rater == chat.id}
            assert {number_of(post): value for post, value in ratings} == given
            muted = self.bot.rows(f"SELECT label {per_chat('preferences', chat.address)}")
            answered = [found[1] for text in chat.texts if (found := re.search(r"Muted (zq\d+x)", text))]
            assert list(dict.fromkeys(answered)) == self.mutes[chat.id] == sorted(label for (label,) in muted)
            twice = len(shown) - len(cards) + len(answered) - len(muted)
            assert twice <= self.crashes + self.lost_answers[chat.id]
            repeats += twice
        return repeats

    def is_quiet(self):
        waiting = self.bot.count("inbox", "chat IS NOT NULL") + self.bot.count("errands") + self.bot.count("outbox")
        return not (self.telegram.updates or waiting)


def mark(message):
    return (found := re.search(r"\(no(\d+)\)", message.text)) and found[1]


def number_of(post_id):
    return post_id.rpartition(":")[2]
