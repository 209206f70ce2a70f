"""What a process keeps in memory of the public posts, so that all its subscribers share one preparation of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import groupby
from threading import Lock

import sqlalchemy as sa

from bot.app import App
from bot.recommend.models import Models
from engine.annotations import AnnotatedPost
from engine.interests.community import Community
from engine.ranking.pool import Pool
from engine.threads import joined, threads
from storage import annotations
from storage.posts import posts

CANDIDATE_AGE = timedelta(days=3)
COMMUNITY_POSTS = 200_000
"""The newest so many describe the community."""
COMMUNITY_RENEWED = timedelta(days=1)
SMALL = 20_000
"""Up to so many posts, taking in new ones is cheap enough to do before every page."""
LARGE_COMMUNITY_LAG = timedelta(minutes=10)
SHARED_POOL_POSTS = 150_000
"""Beyond so many, one pool for everyone would outgrow a process's memory."""


@dataclass
class Shelf:
    pool: Pool
    thread_parts: dict[str, list[str]]
    """The ids of the later parts, by a thread's first post."""
    changed: set[str] = field(default_factory=set)
    """Accounts with posts that are newer than the pool."""


class Catalogue:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = Lock()
        self._models: Models | None = None

    def community(self, models: Models, accounts: Collection[str]) -> Community:
        """One that knows these accounts."""
        with self._lock, self._app.db.connect() as connection:
            self._catch_up(connection, models)
            return self._current_community(connection, models, accounts)

    def shelf(self, models: Models, accounts: Collection[str], own: Collection[str]) -> Shelf:
        """A pool that holds every recent post of these accounts.

        While the shared pool is out of date for a subscriber they get a small one of their own. Once those have
        cost as much as renewing the shared one would, it is renewed: never more than twice the least possible work.
        """
        with self._lock, self._app.db.connect() as connection:
            self._catch_up(connection, models)
            if self._shared and self._shared.changed.isdisjoint([*accounts, *own]):
                return self._shared
            community = self._current_community(connection, models, [*accounts, *own])
            recent = posts.c.has_text & (posts.c.created_at >= self._app.now() - CANDIDATE_AGE)
            if self._spent >= self._shared_cost:
                self._shared_cost = annotations.count(
                    connection, recent & posts.c.role.is_(None), SHARED_POOL_POSTS + 1
                )
            if self._spent < self._shared_cost or self._shared_cost > SHARED_POOL_POSTS:
                authors = annotations.collected(connection, recent, posts.c.author.in_(accounts))
                self._spent = (self._spent + len(authors) + 1) % (2 * SHARED_POOL_POSTS)
                return _shelve(connection, models, community, authors)
            self._shared, self._spent = None, 0
            self._shared = _shelve(connection, models, community, annotations.collected(connection, recent))
            return self._shared

    def _catch_up(self, connection: sa.Connection, models: Models) -> None:
        now, generation = self._app.now(), annotations.generation(connection)
        if models is not self._models or self._is_worn(now):
            self._start_again(connection, models, now)
        elif generation != self._generation:
            changed = annotations.collected(connection, posts.c.generation > self._generation)
            if self._shared:
                self._shared.changed.update(changed.values())
            new = {key: author for key, author in changed.items() if key not in self._known}
            self._redone += len(changed) - len(new)
            self._known.update(new)
            self._waiting |= new
        self._generation = generation

    def _is_worn(self, now: datetime) -> bool:
        """A community can take in new posts, but cannot forget old ones or their earlier annotations."""
        return abs(now - self._started_at) > COMMUNITY_RENEWED or 4 * self._redone > len(self._known)

    def _start_again(self, connection: sa.Connection, models: Models, now: datetime) -> None:
        self._models = None
        self._shared: Shelf | None = None
        self._community = Community.of([], now)
        self._waiting = annotations.collected(connection, limit=COMMUNITY_POSTS)
        self._known = set(self._waiting)
        self._started_at = self._updated_at = now
        self._generation = self._redone = self._spent = self._shared_cost = 0
        self._models = models

    def _current_community(self, connection: sa.Connection, models: Models, accounts: Collection[str]) -> Community:
        now = self._app.now()
        if self._waiting and (
            len(self._known) <= SMALL
            or now - self._updated_at > LARGE_COMMUNITY_LAG
            or not {key for key in accounts if not self._community.latest(key)}.isdisjoint(self._waiting.values())
        ):
            new = annotations.stream(connection, self._waiting, models.annotator.vector_version)
            self._community = self._community.updated(new, now)
            self._waiting, self._updated_at = {}, now
        return self._community


def _shelve(connection: sa.Connection, models: Models, community: Community, authors: dict[str, str]) -> Shelf:
    thread_parts: dict[str, list[str]] = {}

    def candidates() -> Iterator[AnnotatedPost]:
        items = annotations.stream(
            connection, sorted(authors, key=authors.__getitem__), models.annotator.vector_version
        )
        for _, timeline in groupby(items, lambda item: item.post.author.key):
            for parts in threads(timeline):
                if len(parts) > 1:
                    thread_parts[parts[0].post.id] = [part.post.id for part in parts[1:]]
                yield joined(parts)

    return Shelf(Pool(candidates(), community, models.knowledge), thread_parts)
