"""What a process keeps of the public posts. It only saves work: a process that kept nothing would answer the same."""

from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta
from itertools import groupby
from threading import Lock
from typing import NamedTuple

import sqlalchemy as sa

from bot.app import App
from bot.digests.models import Models
from bot.windows import CANDIDATE_AGE, FRIEND_POSTS
from engine.annotations import AnnotatedPost
from engine.interests.community import Community
from engine.interests.counts import RunningCounts, Written, written
from engine.ranking.pool import Prepared, prepare
from engine.threads import joined, threads
from storage.content import annotations, timelines
from storage.database.schema import chunks

SETTLED_AFTER = timedelta(days=1)
"""Posts stored this long before today are seldom rechecked and withdrawn, so their summary lasts the day."""
SETTLED_POSTS, NEW_POSTS = 100_000, 10_000
"""The community is the newest so many of the settled posts and of the others, whose summary is redone often."""
FEW, STEP = 5_000, 2_048
"""Past `FEW` new posts, the community takes them in `STEP` at a time."""
POSTS_KEPT = 150_000
ACCOUNTS_AT_ONCE = 100


class Timeline(NamedTuple):
    """One account's part in any page."""

    latest: list[Written]
    candidates: list[Prepared]
    stored_at: dict[str, datetime]
    thread_parts: dict[str, list[str]]
    """The ids of the later parts, by a thread's first post."""


_SILENT = Timeline([], [], {}, {})


class CandidateCache:
    def __init__(self, app: App) -> None:
        self._app, self._lock = app, Lock()
        self._made_for: tuple[Models, datetime, int] | None = None
        self._generation = self._size = 0
        self._timelines: dict[str, Timeline] = {}
        self._settled: tuple[object, RunningCounts] | None = None
        self._community: tuple[object, Community] | None = None

    def read(self, models: Models, accounts: Collection[str], now: datetime) -> tuple[Community, dict[str, Timeline]]:
        """The community, which knows these accounts' latest posts, and their timelines."""
        today = datetime.combine(now.astimezone(UTC), time(), UTC)
        with self._lock, self._app.db.connect() as connection:
            generation, deletions = annotations.counters(connection)
            if self._made_for != (models, today, deletions):
                self._made_for, self._settled, self._community = (models, today, deletions), None, None
                self._timelines, self._size = {}, 0
            if not self._community or generation != self._generation:
                self._summarise(connection, models, today, generation)
                for key in timelines.changed_since(connection, self._generation) if self._timelines else ():
                    self._size -= _size(self._timelines.pop(key)) if key in self._timelines else 0
                self._generation = generation
            assert self._community
            community = self._community[1]
            if self._size > POSTS_KEPT:
                self._timelines, self._size = {}, 0
            for chunk in chunks(sorted(key for key in accounts if key not in self._timelines), ACCOUNTS_AT_ONCE):
                loaded = dict.fromkeys(chunk, _SILENT) | _load(connection, models, chunk, today - CANDIDATE_AGE)
                self._timelines |= loaded
                self._size += sum(map(_size, loaded.values()))
            found = {key: self._timelines[key] for key in accounts}
        return community.with_latest({key: one.latest for key, one in found.items()}), found

    def _summarise(self, connection: sa.Connection, models: Models, today: datetime, generation: int) -> None:
        """Each part is made afresh when any of its posts changes. The old one is freed first, to save memory."""
        version, boundary = models.annotator.vector_version, today - SETTLED_AFTER
        settled = timelines.stored_before(boundary, SETTLED_POSTS)
        state = timelines.state(connection, settled)
        if not self._settled or self._settled[0] != state:
            self._settled = self._community = None
            posts = annotations.stream(connection, timelines.ids(connection, settled), version)
            self._settled = state, RunningCounts(today, latest_posts=0).extended(posts, today)
        is_many = timelines.state(connection, timelines.stored_since(boundary, generation, FEW + 1)).posts > FEW
        new = timelines.stored_since(boundary, generation - is_many * (generation % STEP), NEW_POSTS)
        state = timelines.state(connection, new)
        if not self._community or self._community[0] != state:
            self._community = None
            posts = annotations.stream(connection, timelines.ids(connection, new), version)
            self._community = state, Community(self._settled[1].extended(posts, today))


def _size(timeline: Timeline) -> int:
    return 1 + len(timeline.stored_at)


def _load(connection: sa.Connection, models: Models, accounts: Collection[str], since: datetime) -> dict[str, Timeline]:
    stored_at = timelines.recent(connection, accounts, since, FRIEND_POSTS)
    items = annotations.stream(connection, stored_at, models.annotator.vector_version)
    loaded, whole = {}, list[AnnotatedPost]()
    for key, group in groupby(items, lambda item: item.post.author.key):
        posts = list(group)
        found = list(threads(item for item in posts if stored_at[item.post.id]))
        whole += map(joined, found)
        loaded[key] = Timeline(
            [written(item) for item in posts[-FRIEND_POSTS:]],
            [],
            {item.post.id: when for item in posts if (when := stored_at[item.post.id])},
            {first.post.id: [part.post.id for part in later] for first, *later in found if later},
        )
    for candidate in prepare(whole, models.knowledge):
        loaded[candidate.shown_by.key].candidates.append(candidate)
    return loaded
