"""Pass what was stored before the gate through it, and forget names that only a stranger's server gave."""

import json
from datetime import UTC
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

from engine.gate import MAX_KEY_BYTES, bounded_account, bounded_key, bounded_post
from engine.posts import Account, Post
from engine.provenance import as_hearsay

revision = "0004"
down_revision = "0003"

ROWS_AT_ONCE = 2000
# Those that no foreign key refers to.
KEY_COLUMNS = {
    "accounts": ("key",),
    "cursors": ("account",),
    "ties": ("account",),
    "friends": ("account",),
    "preferences": ("key",),
    "posts": ("author", "original_id", "quoted_id"),
    "cards": ("original_id",),
    "ratings": ("original_id",),
}


def upgrade() -> None:
    connection = op.get_bind()
    _bound_accounts(connection)
    _bound_posts(connection)
    _shorten_post_ids(connection)
    for name, columns in KEY_COLUMNS.items():
        for column in columns:
            table = sa.table(name, sa.column(column))
            for key in _long_values(connection, table.c[column]):
                connection.execute(table.update().where(table.c[column] == key).values({column: bounded_key(key)}))


def _long_values(connection: sa.Connection, column: sa.ColumnClause[Any]) -> list[str]:
    maybe = connection.scalars(sa.select(column).where(sa.func.length(column) > MAX_KEY_BYTES // 4).distinct())
    return [key for key in maybe if bounded_key(key) != key]


def _bound_accounts(connection: sa.Connection) -> None:
    table = sa.table("accounts", *map(sa.column, ("key", "handle", "name", "url", "lower_handle", "claimed")))
    # A subscriber's own and chosen accounts were looked up at their server.
    known = "SELECT account FROM cursors WHERE fetched_at IS NOT NULL UNION SELECT account FROM ties WHERE role IN "
    first_hand = set(connection.scalars(sa.text(known + "('own', 'chosen')")))
    for row in connection.execute(sa.select(table)).all():
        stored = Account(*row[:4])
        is_hearsay = stored.key.startswith("mastodon:") and stored.key not in first_hand
        new = bounded_account(as_hearsay(stored) if is_hearsay else stored)
        if new != stored:
            names = {"handle": new.handle, "lower_handle": new.handle.lower(), "name": new.name, "url": new.url}
            claimed = bool(row.claimed) or is_hearsay
            connection.execute(table.update().where(table.c.key == stored.key).values(**names, claimed=claimed))


def _bound_posts(connection: sa.Connection) -> None:
    times = (sa.column(name, sa.DateTime) for name in ("checked_at", "created_at"))
    table = sa.table("posts", sa.column("id"), sa.column("body"), *times)
    query, last = sa.select(table).order_by(table.c.id).limit(ROWS_AT_ONCE), ""
    while rows := connection.execute(query.where(table.c.id > last)).all():
        last = rows[-1].id
        for row in rows:
            # The standard parser takes numbers of any size.
            stored = msgspec.convert(json.loads(row.body), Post)
            if (new := bounded_post(stored, row.checked_at.replace(tzinfo=UTC))) != stored:
                body = json.dumps(msgspec.to_builtins(new), ensure_ascii=False)
                values = {"body": body, "created_at": new.created_at.replace(tzinfo=None)}
                connection.execute(table.update().where(table.c.id == row.id).values(values))


def _shorten_post_ids(connection: sa.Connection) -> None:
    """The row is copied, since its mentions must always have one to refer to."""
    posts = sa.table("posts", *(sa.column(one["name"]) for one in sa.inspect(connection).get_columns("posts")))
    mentions = sa.table("mentions", sa.column("post_id"))
    for key in _long_values(connection, posts.c.id):
        renamed = (sa.literal(bounded_key(key)) if column.name == "id" else column for column in posts.c)
        connection.execute(posts.insert().from_select(posts.c.keys(), sa.select(*renamed).where(posts.c.id == key)))
        connection.execute(mentions.update().where(mentions.c.post_id == key).values(post_id=bounded_key(key)))
        for name in ("cards", "ratings"):
            table = sa.table(name, sa.column("post_id"))
            connection.execute(table.update().where(table.c.post_id == key).values(post_id=bounded_key(key)))
        connection.execute(posts.delete().where(posts.c.id == key))
