"""People use the bot while seeded faults hit it. Afterwards, everything that they did and were due is counted."""

import itertools
import random
import re
import resource
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import psutil

from tests.faults.hostile import FORGED, Hostile
from tests.faults.posts import sentence
from tests.faults.processes import eventually, subscribe
from tests.servers.telegram import SENDING
from tests.servers.telegram_rules import Refusal, too_many_requests
from tests.servers.web import Reply

READERS = 4
GARBAGE = [(200, b"\x00\xff"), (200, b'{"ok": true, "result": 7}'), (403, b"<html>"), (404, b"<html>"), (502, b"")]
SOURCE_FAULTS = [
    *(Reply(status, body) for status, body in GARBAGE),
    Reply(429, headers={"Retry-After": "1"}),
    Reply(None, b""),
    Reply(None, b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n[{"),
]
# Older posts may have been purged.
DAYS_KEPT = 20


class Storm:
    def __init__(self, deployment, postgres, mastodon, hostile_servers, seed):
        self.bot, self.telegram, self.postgres = deployment, deployment.telegram, postgres
        self.chance, self.network_chance = random.Random(seed), random.Random(seed)
        self.chats = [self.telegram.chat(100 + number) for number in range(READERS)]
        self.mutes, self.ratings = {chat.id: [] for chat in self.chats}, {}
        self.crashes, self.lost_answers, self.days = 0, Counter(), 0
        self.instances, self.worker = [], None
        self.hostile = Hostile(self.telegram.chat(666), hostile_servers, seed)
        # Its posts' marks follow those of the post file.
        mastodon.numbers, mastodon.allowance = itertools.count(10**6), 10**6
        self.mastodon, self.friend, self.published = mastodon, mastodon.account("friend"), []
        self.source_chance, self.source_faults = random.Random(seed), 0

    def begin(self):
        """Two instances at once throughout, and a worker where there can be one."""
        self.instances = [self.bot.start(until="leading"), self.bot.start()]
        self.worker = self.postgres and self.bot.start("worker")
        for number, chat in enumerate(self.chats):
            subscribe(chat, number, page_size=4)
        for chat in self.chats:
            chat.wait_for("(no")
            chat.say(f"/follow {self.friend.address}")
        eventually(lambda: self.bot.count("ties", "role = 'chosen'") == READERS and not self.bot.count("errands"))
        self.hostile.join(slow=20, changing=2, huge=3)
        self.telegram.fault, self.mastodon.fault = self.network_fault, self.source_fault

    def source_fault(self, _request):
        if self.source_faults and self.source_chance.random() > 1 / 3:
            return None
        self.source_faults += 1
        return self.source_chance.choice(SOURCE_FAULTS)

    def publish(self):
        """The readers' friend posts, and the hostile subscriber's server claims that they said something else."""
        for _ in range(5):
            status = self.friend.post()
            status["content"] = f"<p>{sentence(self.chance)} (no{status['id']})</p>"
            self.hostile.servers.lie_about(status)
            self.published.append((self.days, status["id"]))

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
        if self.chance.random() < 0.25:
            self.hostile.ask()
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
        # A process that starts on a full disk exits and says so, which is no fault to survive.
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

    def put_clock_ahead(self):
        """By a year, for long enough that the bot acts on it."""
        self.wait_for_digests()
        made = self.bot.count("digests")
        self.bot.advance(days=365)
        self.use(0.5)
        eventually(lambda: self.bot.count("digests") > made)
        self.bot.advance(days=-365)
        self.use(0.5)
        eventually(lambda: not self.bot.count("subscribers", f"next_digest_at > '{self.soon()}'"))

    def soon(self):
        return (self.bot.now() + timedelta(days=3)).date()

    def daily_digests(self, chat):
        """Less any that the clock's jump brought about."""
        return self.bot.rows(f"SELECT local_date {per_chat('digests', chat.address)} AND local_date < '{self.soon()}'")

    def wait_for_digests(self):
        eventually(lambda: all(len(self.daily_digests(chat)) >= self.days for chat in self.chats))

    def next_day(self, down_for_days=0):
        """Digests fall due, and the faults go on while they are made and sent."""
        self.wait_for_digests()
        self.days += 1
        if down_for_days:
            for process in self.instances:
                self.bot.kill(process)
            self.crashes += 1
            self.use(0.3)
        self.bot.advance(days=1 + down_for_days, minutes=5)
        self.publish()
        if down_for_days:
            self.instances = [self.bot.start(), self.bot.start()]

    def check(self):
        """Returns how many messages came twice."""
        self.telegram.fault = lambda *_: None
        self.mastodon.fault = lambda _request: None
        self.wait_for_digests()
        self.hostile.servers.calm.set()
        # First, since the cards of a /now would overtake a daily digest's.
        eventually(self.is_quiet, timeout=600)
        if not self.has_all_posts():
            # The friend's server may have been left alone for up to twelve hours.
            self.bot.advance(hours=12)
            self.chats[0].say("/now")
            eventually(self.has_all_posts)
            eventually(self.is_quiet)
        assert not self.bot.count("alerts", "key LIKE 'update%' OR key LIKE 'dropped%'")
        repeats = 0
        for chat in self.chats:
            assert len(self.daily_digests(chat)) == self.days
            assert not any(FORGED in text for text in chat.texts)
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

    def has_all_posts(self):
        stored = self.bot.rows(f"SELECT id FROM posts WHERE author = 'mastodon:{self.friend.address}' AND role IS NULL")
        recent = {number for day, number in self.published if day > self.days - DAYS_KEPT}
        return recent <= {number_of(post) for (post,) in stored}

    def is_quiet(self):
        """The hostile subscriber may still be waiting."""
        readers = f"chat <> '{self.hostile.chat.address}'"
        # In the order in which work moves, so that none slips between two looks.
        tables = ("inbox", "errands JOIN subscribers ON subscribers.id = subscriber_id", "outbox")
        return not (self.telegram.updates or any(self.bot.count(table, readers) for table in tables))


def per_chat(table, address):
    return f"FROM {table} JOIN subscribers ON subscribers.id = subscriber_id WHERE chat = '{address}'"


def mark(message):
    return (found := re.search(r"\(no(\d+)\)", message.text)) and found[1]


def number_of(post_id):
    return re.search(r"\d+$", post_id)[0]
