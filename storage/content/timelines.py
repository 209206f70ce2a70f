"""Which annotated public posts a page rests on, and whether they have changed."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from engine.provenance import CENTRAL_SOURCES
from storage.content.posts import IS_COLLECTED, NEWEST_FIRST, posts

_ANNOTATED = sa.and_(IS_COLLECTED, posts.c.annotated_at.is_not(None))
_NUMBERED = sa.select(posts.c.id, posts.c.generation).where(_ANNOTATED)

Chosen = sa.Subquery
"""Some posts, to hand to `state` and `ids`."""


class State(NamedTuple):
    """Differs once any of some posts has come, gone or changed, since each change takes a new generation."""

    posts: int
    generations: int | None


def is_shared(general_feeds: Collection[str]) -> sa.ColumnElement[bool]:
    """From the servers that the operator chose. What any other says counts only for those who read it."""
    central = (posts.c.author.startswith(f"{source}:") for source in CENTRAL_SOURCES)
    return sa.or_(*central, posts.c.author.in_(general_feeds))


def newest_by(authors: Collection[str], most: int) -> sa.Subquery:
    found = _NUMBERED.where(posts.c.author.in_(authors))
    return found.order_by(*NEWEST_FIRST).limit(most).subquery()


def stored_before(boundary: datetime, general_feeds: Collection[str], most: int) -> sa.Subquery:
    found = _NUMBERED.where(posts.c.stored_at < boundary, is_shared(general_feeds))
    return found.order_by(posts.c.stored_at.desc(), posts.c.id).limit(most).subquery()


def stored_since(boundary: datetime, general_feeds: Collection[str], generation: int, most: int) -> sa.Subquery:
    """The last annotated, up to that generation."""
    found = _NUMBERED.where(posts.c.stored_at >= boundary, posts.c.generation <= generation, is_shared(general_feeds))
    return found.order_by(posts.c.generation.desc(), posts.c.id).limit(most).subquery()


def state(connection: sa.Connection, chosen: sa.Subquery) -> State:
    return State(*connection.execute(sa.select(sa.func.count(), sa.func.sum(chosen.c.generation))).one())


def ids(connection: sa.Connection, chosen: sa.Subquery) -> list[str]:
    return sorted(connection.scalars(sa.select(chosen.c.id)))


def changed_since(connection: sa.Connection, generation: int) -> Sequence[str]:
    """The authors of the posts that have."""
    return connection.scalars(sa.select(posts.c.author).where(posts.c.generation > generation)).all()


def recent(
    connection: sa.Connection, authors: Collection[str], since: datetime, at_least: int
) -> dict[str, datetime | None]:
    """Each author's posts in turn, oldest first, with when they were stored.

    Older ones make up `at_least`. Those, and posts without their text, have None.
    """
    place = sa.func.row_number().over(partition_by=posts.c.author, order_by=NEWEST_FIRST)
    stored_at = sa.case((sa.and_(posts.c.created_at >= since, posts.c.has_text), posts.c.stored_at))
    placed = sa.select(posts.c.id, posts.c.author, stored_at.label("stored_at"), place.label("place"))
    rows = placed.where(_ANNOTATED, posts.c.author.in_(authors)).subquery().c
    query = sa.select(rows.id, rows.stored_at).where(rows.stored_at.is_not(None) | (rows.place <= at_least))
    return dict(connection.execute(query.order_by(rows.author, rows.place.desc())).all())
