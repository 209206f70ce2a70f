"""Questions about a subscriber that span several topics."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from storage.content import posts
from storage.content.accounts import accounts
from storage.people.digests import cards, digests
from storage.people.interests import entity_weights
from storage.people.ratings import ratings
from storage.people.ties import ties

_posts = posts.posts
DIGESTS_WITH_A_HINT = 3


def _count(connection: sa.Connection, table: sa.Table, subscriber_id: int) -> int:
    return connection.execute(sa.select(sa.func.count()).where(table.c.subscriber_id == subscriber_id)).scalar_one()


def cards_sent(connection: sa.Connection, subscriber_id: int) -> int:
    return _count(connection, cards, subscriber_id)


def uploads(connection: sa.Connection, subscriber_id: int) -> tuple[set[str], int]:
    """The row ids of their uploaded posts and likes, and the length of those and of their ratings' copies."""
    theirs = _posts.c.owner_id == subscriber_id
    ids = set(connection.scalars(sa.select(_posts.c.id).where(theirs, _posts.c.role != "rated")))
    return ids, connection.scalar(sa.select(sa.func.sum(sa.func.length(_posts.c.body))).where(theirs)) or 0


def is_new_to_rating(connection: sa.Connection, subscriber_id: int) -> bool:
    is_early = _count(connection, digests, subscriber_id) <= DIGESTS_WITH_A_HINT
    return is_early and not _count(connection, ratings, subscriber_id)


def rating_times(connection: sa.Connection, subscriber_id: int) -> dict[str, datetime]:
    query = sa.select(ratings.c.original_id, ratings.c.rated_at).filter_by(subscriber_id=subscriber_id)
    return dict(connection.execute(query).all())


def has_posts(connection: sa.Connection, subscriber_id: int, authors: Collection[str]) -> bool:
    theirs = _posts.c.author.in_(authors), _posts.c.owner_id.is_(None) | (_posts.c.owner_id == subscriber_id)
    return connection.scalar(sa.select(_posts.c.id).where(*theirs).limit(1)) is not None


def own_handles(connection: sa.Connection) -> dict[int, list[str]]:
    """By subscriber."""
    query = sa.select(ties.c.subscriber_id, accounts.c.handle).join(accounts, accounts.c.key == ties.c.account)
    found = defaultdict(list)
    for subscriber_id, handle in connection.execute(query.where(ties.c.role == "own", accounts.c.handle != "")):
        found[subscriber_id].append(f"@{handle}")
    return dict(found)


def entity_names(connection: sa.Connection, subscriber_id: int) -> list[tuple[str, str]]:
    """Keys and names of their interests, weakest first."""
    query = sa.select(entity_weights.c.entity, entity_weights.c.name).filter_by(subscriber_id=subscriber_id)
    return [(key, name) for key, name in connection.execute(query.order_by(entity_weights.c.weight))]
