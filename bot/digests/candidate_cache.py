"""What a process keeps in memory of the public posts, so that all its subscribers share one preparation of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import groupby
from threading import Lock

import sqlalchemy as sa

from bot.app import App
from bot.digests.models import Models
from bot.windows import CANDIDATE_AGE, FRIEND_POSTS
from engine.annotations import AnnotatedPost
from engine.interests.community import Community
from engine.ranking.pool import Pool
from engine.threads import joined, threads
from storage.content import annotations
from storage.content.posts import IS_COLLECTED, posts
from storage.database.schema import chunks

COMMUNITY_POSTS = 100_000
"""The newest so many describe the community, with the latest of any quieter account that a subscriber needs."""
COMMUNITY_RENEWED = timedelta(days=1)
SMALL = 20_000
"""Up to so many posts, taking in new ones is cheap enough to do before every page."""
LARGE_COMMUNITY_LAG = timedelta(minutes=10)
SHARED_POOL_POSTS = 120_000
"""Beyond so many, one pool for everyone would outgrow a process's memory."""


@dataclass
class CandidatePool:
    pool: Pool
    thread_parts: dict[str, list[str]]
    """The ids of the later parts, by a thread's first post."""
    changed: set[str] = field(default_factory=set)
    """Accounts with posts that are newer than the pool."""


class CandidateCache:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = Lock()
        self._edition: _Edition | None = None

    def community(self, models: Models, accounts: Collection[str]) -> Community:
        """One that knows these accounts."""
        with self._lock, self._app.db.connect() as connection:
            return self._current(connection, models).community(connection, accounts, self._app.now())

    def candidate_pool(self, models: Models, accounts: Collection[str], own: Collection[str]) -> CandidatePool:
        """A pool that holds every recent post of these accounts."""
        with self._lock, self._app.db.connect() as connection:
            return self._current(connection, models).candidate_pool(connection, accounts, own, self._app.now())

    def _current(self, connection: sa.Connection, models: Models) -> "_Edition":
        if self._edition is None or self._edition.is_worn(models, self._app.now()):
            # Freed first, so that memory never holds two.
            self._edition = None
            self._edition = _Edition(connection, models, self._app.now())
        self._edition.catch_up(connection)
        return self._edition


class _Edition:
    """A community takes in new posts but cannot forget old ones or their earlier annotations, so it is replaced."""

    def __init__(self, connection: sa.Connection, models: Models, now: datetime) -> None:
        self._models = models
        self._started_at = self._updated_at = now
        self._generation = annotations.generation(connection)
        self._community = Community.of([], now)
        self._waiting = annotations.collected(connection, limit=COMMUNITY_POSTS)
        self._known = set(self._waiting)
        self._is_whole = len(self._known) < COMMUNITY_POSTS
        self._looked_for: set[str] = set()
        self._annotated_again = 0
        self._shared: CandidatePool | None = None
        self._shared_cost = self._spent = 0

    def is_worn(self, models: Models, now: datetime) -> bool:
        is_old = abs(now - self._started_at) > COMMUNITY_RENEWED
        return is_old or models is not self._models or 4 * self._annotated_again > len(self._known)

    def catch_up(self, connection: sa.Connection) -> None:
        if (generation := annotations.generation(connection)) == self._generation:
            return
        changed = annotations.collected(connection, posts.c.generation.between(self._generation + 1, generation))
        if self._shared:
            self._shared.changed.update(changed.values())
        self._annotated_again += self._take_in(changed)
        self._generation = generation

    def community(self, connection: sa.Connection, accounts: Collection[str], now: datetime) -> Community:
        strangers = {key for key in accounts if not self._community.latest(key)}
        if strangers and not self._is_whole:
            for key in strangers.difference(self._looked_for, self._waiting.values()):
                self._take_in(annotations.collected(connection, posts.c.author == key, limit=FRIEND_POSTS))
                self._looked_for.add(key)
        if self._waiting and (
            len(self._known) <= SMALL
            or now - self._updated_at > LARGE_COMMUNITY_LAG
            or (strangers and not strangers.isdisjoint(self._waiting.values()))
        ):
            new = annotations.stream(connection, self._waiting, self._models.annotator.vector_version)
            self._community = self._community.updated(new, now)
            self._waiting, self._updated_at = {}, now
        return self._community

    def _take_in(self, authors: dict[str, str]) -> int:
        """Returns how many of the posts were known already."""
        new = {key: author for key, author in authors.items() if key not in self._known}
        self._known.update(new)
        self._waiting |= new
        return len(authors) - len(new)

    def candidate_pool(
        self, connection: sa.Connection, accounts: Collection[str], own: Collection[str], now: datetime
    ) -> CandidatePool:
        """While the shared pool is out of date for a subscriber, they get a small one of their own.

        Once those have cost as much as renewing it would, it is renewed: at most twice the least possible work.
        """
        if self._shared and self._shared.changed.isdisjoint([*accounts, *own]):
            return self._shared
        community = self.community(connection, [*accounts, *own], now)
        recent = sa.and_(IS_COLLECTED, posts.c.has_text, posts.c.created_at >= now - CANDIDATE_AGE)
        if self._spent >= self._shared_cost:
            self._shared_cost = annotations.count(connection, recent, SHARED_POOL_POSTS + 1)
            if self._shared_cost > SHARED_POOL_POSTS:
                self._shared, self._spent = None, 0
        if self._spent >= self._shared_cost:
            self._shared, self._spent = None, 0
            self._shared = _prepare_pool(connection, self._models, community, annotations.collected(connection, recent))
            return self._shared
        authors: dict[str, str] = {}
        for chunk in chunks(accounts):
            authors |= annotations.collected(connection, recent, posts.c.author.in_(chunk))
        self._spent += len(authors) + 1
        return _prepare_pool(connection, self._models, community, authors)


def _prepare_pool(
    connection: sa.Connection, models: Models, community: Community, authors: dict[str, str]
) -> CandidatePool:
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

    return CandidatePool(Pool(candidates(), community, models.knowledge), thread_parts)
