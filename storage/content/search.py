"""Finds public posts, and the names in them, by what a subscriber typed or uploaded."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from engine.posts import Account
from engine.provenance import is_central
from storage.content import posts
from storage.content.annotations import mentions
from storage.content.timelines import is_shared
from storage.database.schema import chunks

_posts = posts.posts
_PUBLIC = _posts.c.owner_id.is_(None)
_READ = [sa.table(name, sa.column("subscriber_id"), sa.column("account")) for name in ("ties", "friends")]
RECENT_POSTS = 20_000


def recent_for(subscriber_id: int, general_feeds: Iterable[Account]) -> sa.Select[str]:
    """Ids of recent posts from the operator's sources and their own. Someone else's feed may be private, or a flood."""
    theirs = (sa.select(table.c.account).where(table.c.subscriber_id == subscriber_id) for table in _READ)
    readable = sa.or_(is_shared([feed.key for feed in general_feeds]), *map(_posts.c.author.in_, theirs))
    return sa.select(_posts.c.id).where(_PUBLIC, readable).order_by(_posts.c.created_at.desc()).limit(RECENT_POSTS)


def entity_names(connection: sa.Connection, among: sa.Select[str]) -> list[tuple[str, str]]:
    """Keys and names of the entities in those posts, rarest first."""
    query = sa.select(mentions.c.entity, sa.func.min(mentions.c.name)).where(mentions.c.post_id.in_(among))
    return [(key, name) for key, name in connection.execute(query.group_by("entity").order_by(sa.func.count()))]


def known_posts(connection: sa.Connection, ids: Collection[str]) -> list[str]:
    """The originals of those that are stored, themselves or in a repost or quote."""
    shown = _posts.c.id.in_(ids) | _posts.c.original_id.in_(ids)
    originals = connection.scalars(sa.select(_posts.c.original_id).where(_PUBLIC, shown))
    quoted = connection.scalars(sa.select(_posts.c.quoted_id).where(_PUBLIC, _posts.c.quoted_id.in_(ids)))
    return sorted({*originals, *quoted})


def posts_containing(connection: sa.Connection, among: sa.Select[str], text: str, limit: int = 500) -> list[str]:
    """Ids of those posts with this text anywhere in them, their links included."""
    holding = sa.cast(_posts.c.body, sa.Text).icontains(text.replace("\0", ""), autoescape=True)
    return list(connection.scalars(sa.select(_posts.c.id).where(_posts.c.id.in_(among), holding).limit(limit)))


def annotated_rows(connection: sa.Connection, original_ids: Iterable[str]) -> dict[str, str]:
    """For each post that has one, the id of a public row that holds its entities, unless another server gave it."""
    query = sa.select(_posts.c.original_id, _posts.c.id).where(_PUBLIC, _posts.c.annotated_at.is_not(None))
    parts = (connection.execute(query.where(_posts.c.original_id.in_(chunk))) for chunk in chunks(original_ids))
    return {original: row for part in parts for original, row in part if row == original or is_central(original)}
