"""Finds public posts, and the names in them, by what a subscriber typed or uploaded."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from engine.provenance import is_central
from storage.content import posts
from storage.content.annotations import mentions
from storage.database.schema import chunks

_posts = posts.posts
_PUBLIC = _posts.c.owner_id.is_(None)
RECENT_POSTS = 20_000


def _recent() -> sa.Select[str]:
    return sa.select(_posts.c.id).where(_PUBLIC).order_by(_posts.c.created_at.desc()).limit(RECENT_POSTS)


def recent_entity_names(connection: sa.Connection) -> list[tuple[str, str]]:
    """Keys and names of the entities in recent public posts, rarest first."""
    query = sa.select(mentions.c.entity, sa.func.min(mentions.c.name)).where(mentions.c.post_id.in_(_recent()))
    return [(key, name) for key, name in connection.execute(query.group_by("entity").order_by(sa.func.count()))]


def known_posts(connection: sa.Connection, ids: Collection[str]) -> list[str]:
    """The originals of those that are stored, themselves or in a repost or quote."""
    shown = _posts.c.id.in_(ids) | _posts.c.original_id.in_(ids)
    originals = connection.scalars(sa.select(_posts.c.original_id).where(_PUBLIC, shown))
    quoted = connection.scalars(sa.select(_posts.c.quoted_id).where(_PUBLIC, _posts.c.quoted_id.in_(ids)))
    return sorted({*originals, *quoted})


def posts_containing(connection: sa.Connection, text: str, limit: int = 500) -> list[str]:
    """Ids of recent public posts with this text anywhere in them, their links included."""
    holding = sa.cast(_posts.c.body, sa.Text).icontains(text.replace("\0", ""), autoescape=True)
    return list(connection.scalars(sa.select(_posts.c.id).where(_posts.c.id.in_(_recent()), holding).limit(limit)))


def annotated_rows(connection: sa.Connection, original_ids: Iterable[str]) -> dict[str, str]:
    """For each post that has one, the id of a public row that holds its entities, unless another server gave it."""
    query = sa.select(_posts.c.original_id, _posts.c.id).where(_PUBLIC, _posts.c.annotated_at.is_not(None))
    parts = (connection.execute(query.where(_posts.c.original_id.in_(chunk))) for chunk in chunks(original_ids))
    return {original: row for part in parts for original, row in part if row == original or is_central(original)}
