"""Spends a subscriber's allowance for X where a post is likeliest to reach their digest."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from math import ceil
from typing import TYPE_CHECKING

import structlog

from bot.app import App
from bot.sources.orders import FRESH, Fetch, Order, Progress, is_stale
from bot.sources.source import SourceError
from bot.sources.x.budget import SMALLEST_PAGE, Payer
from bot.sources.x.cursor import Timeline
from bot.sources.x.parsing import has_id
from bot.windows import CANDIDATE_AGE, FRIEND_POSTS, OWN_POSTS
from engine.posts import Account, Post, source_of
from storage.content import accounts, collection_times, cursors, posts
from storage.people import interests, subscribers, ties

if TYPE_CHECKING:
    from bot.sources.x.source import XSource

log = structlog.get_logger()

# The subscriber's own posts tell who their friends are. What the first day leaves unread, later days catch up on.
OWN_PART_AT_FIRST = 0.5
OWN_PART = 0.14
OWN_HISTORY = timedelta(days=60)
# A digest takes two posts of an author, so the twentieth is worth less than another friend's first.
FIRST_HELPING = 10
MOST_FRIEND_POSTS = 100
# How much posting a lot counts against a friend: 1 would rank by closeness per post read.
THRIFT = 0.75
PROFILE_HISTORY = timedelta(days=14)
# Follows cost as much as two posts each and say little, so they are read only for want of anything better.
FEW_FRIENDS = 3
FOLLOWS_READ = 10
KEPT_FOR_DIGEST = 0.6
_LOWEST_RANK = 0.1
_RANK_OF_CHOSEN = 2.0
# Of the posts in a page, about this many more are looked up for its reposts and quotes.
_LOOK_UPS = 0.3
# An account's name costs as much as this many posts.
_FOR_NAME = 2
_MOST_RECHECKS = 10
_OVERLAP = timedelta(hours=1)


def priority(rank: float, posts_per_day: float) -> float:
    """How likely each post of a friend is to be wanted."""
    return float((rank - 0.9 * _LOWEST_RANK) / posts_per_day**THRIFT)


class ReadPlan:
    """X's `Round`."""

    def __init__(self, app: App, source: "XSource", subscriber_id: int, fetch: Fetch) -> None:
        self._app, self._source, self._id, self._fetch_all = app, source, subscriber_id, fetch
        self._budget, self._payer = source.budget, Payer("reading", subscriber_id)
        with app.db.connect() as connection:
            subscriber = subscribers.get(connection, subscriber_id)
            self._last_round = collection_times.noted(connection, "paid_at", [subscriber_id]).get(subscriber_id)
        # A /now or /follow leaves most of the allowance to a digest that is still to come today.
        due_at, now = subscriber.next_digest_at if subscriber else None, app.now()
        saving = due_at is not None and due_at.date() == now.date() and due_at > now + FRESH
        self._kept = round(self._budget.room(self._payer) * KEPT_FOR_DIGEST) if saving else 0
        self._first_day = self._budget.is_new(subscriber_id)
        self.errors: dict[str, SourceError] = {}

    def read_own(self) -> None:
        with self._app.db.connect() as connection:
            own = accounts.by_keys(connection, filter(_on_x, ties.of(connection, self._id)["own"]))
            states = cursors.of(connection, own)
        since, now = self._app.now() - OWN_HISTORY, self._app.now()
        part = (OWN_PART_AT_FIRST if self._first_day else OWN_PART) / max(len(own), 1)
        limit = min(max(int(self._affordable() * part), SMALLEST_PAGE), OWN_POSTS)
        wanted = [one for key, one in own.items() if is_stale(states.get(key), now, limit if self._first_day else 0)]
        self._fetch([Order(one, self._source, since, limit) for one in wanted])

    def read_follows(self) -> bool:
        """For someone whose posts name hardly anyone."""
        with self._app.db.connect() as connection:
            tied = ties.of(connection, self._id)
            friends = interests.friends_of(connection, self._id)
        own = sorted(filter(_on_x, tied["own"]))
        limit = min(FOLLOWS_READ, self._room() // 4 // self._budget.prices["user"])
        if (
            not own
            or own[0] in self.errors
            or limit < 1
            or len(friends) >= FEW_FRIENDS
            or any(map(_on_x, tied["follows"]))
        ):
            return False
        try:
            found = self._source.follows(Account(own[0], ""), limit)
        except SourceError as error:
            log.info("follows_not_read", account=own[0], problem=error.problem)
            return False
        with self._app.db.begin() as connection:
            if subscribers.lock(connection, self._id):
                ties.add(connection, self._id, "follows", found)
        return bool(found)

    def read_friends(self, progress: Progress | None = None) -> None:
        now = self._app.now()
        since = max(min(self._last_round or now, now - timedelta(days=1)) - _OVERLAP, now - CANDIDATE_AGE)
        with self._app.db.connect() as connection:
            chosen = dict.fromkeys(ties.of(connection, self._id)["chosen"], _RANK_OF_CHOSEN)
            ranks = {
                key: rank for key, rank in (interests.friends_of(connection, self._id) | chosen).items() if _on_x(key)
            }
            friends, states = accounts.by_keys(connection, ranks), cursors.of(connection, ranks)
            self._kept += self._for_rechecks(posts.by_authors(connection, ranks, since + _OVERLAP))
        timelines = self._timelines(ranks)
        best = sorted(
            friends.values(), key=lambda one: (-priority(ranks[one.key], timelines[one.key].posts_per_day), one.key)
        )
        days = (now - since) / timedelta(days=1)

        stale = [one for one in best if is_stale(states.get(one.key), now)]
        most = FIRST_HELPING * max(round(days), 1)
        helpings = {key: min(ceil(2 * days * one.posts_per_day), most) for key, one in timelines.items()}
        unread = self._in_waves(stale, helpings, since, progress)
        if unread:
            self._fall_short(unread, since, none_read=len(unread) == len(best))
            return
        # Money that is left goes to the rest of the busy accounts' posts, and then to a new profile.
        timelines = self._timelines(ranks)
        busy = [one for one in best if timelines[one.key].gaps_since(since) and self._works(one, states)]
        self._in_waves(busy, {one.key: MOST_FRIEND_POSTS for one in busy}, since, None)
        if self._first_day:
            lacking = {key: FRIEND_POSTS - int(one.posts) for key, one in self._timelines(ranks).items()}
            quiet = [one for one in best if lacking[one.key] >= SMALLEST_PAGE and self._works(one, states)]
            self._in_waves(quiet, lacking, now - PROFILE_HISTORY, None)

    def _in_waves(
        self, queue: Sequence[Account], limits: Mapping[str, int], since: datetime, progress: Progress | None
    ) -> list[Account]:
        """Read at once as many as could all be paid for in full, and go on with what they leave. Returns the rest."""
        waiting, timelines = list(queue), self._timelines([one.key for one in queue])
        while waiting:
            affordable, wave = self._affordable(), list[Order]()
            while waiting:
                affordable -= _FOR_NAME * timelines[waiting[0].key].needs_name(self._app.now())
                limit = max(limits[waiting[0].key], SMALLEST_PAGE)
                fitting = max(int(affordable / (1 + _LOOK_UPS)), SMALLEST_PAGE)
                if affordable < SMALLEST_PAGE or (wave and fitting < limit):
                    break
                wave.append(Order(waiting.pop(0), self._source, since, min(limit, fitting)))
                affordable -= ceil(wave[-1].limit * (1 + _LOOK_UPS))
            if not wave:
                break
            self._fetch(wave)
            if progress:
                progress(len(queue) - len(waiting), len(queue))
        return waiting

    def _fall_short(self, unread: Sequence[Account], since: datetime, none_read: bool) -> None:
        """Reading only the best friends is the plan. Reading none, or fewer for want of budget, is news."""
        if self._budget.room(self._payer) >= (SMALLEST_PAGE + _FOR_NAME) * self._source.dearest_post:
            return
        self._budget.refusal(self._payer)
        if none_read:
            # Their refusals are what the digest's header reports.
            self._fetch([Order(one, self._source, since, SMALLEST_PAGE) for one in unread])

    def _for_rechecks(self, candidates: Sequence[Post]) -> int:
        """Posts stored on an earlier day cost again when they are checked for deletion."""
        earlier = sum(post.created_at.date() < self._app.now().date() for post in candidates)
        return min(earlier // 3, _MOST_RECHECKS) * self._budget.prices["post"]

    def _works(self, account: Account, states: Mapping[str, cursors.Cursor]) -> bool:
        state = states.get(account.key)
        return account.key not in self.errors and not (state and state.retry_at and state.retry_at > self._app.now())

    def _timelines(self, keys: Collection[str]) -> dict[str, Timeline]:
        with self._app.db.connect() as connection:
            states = cursors.of(connection, keys)
        return {key: Timeline.read(states[key].cursor if key in states else "") for key in keys}

    def _room(self) -> int:
        return max(self._budget.room(self._payer) - self._kept, 0)

    def _affordable(self) -> int:
        return self._room() // self._source.dearest_post

    def _fetch(self, orders: Sequence[Order]) -> None:
        self.errors |= self._fetch_all(orders)


def _on_x(key: str) -> bool:
    return source_of(key) == "x" and has_id(key)
