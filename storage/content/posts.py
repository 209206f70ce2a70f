"""Posts, each stored once however many subscribers it concerns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from engine.posts import Account, Post
from storage.content import accounts
from storage.database.schema import Json, Text, Time, chunks, insert_new, metadata, subscriber_column

_HAS_OWNER = sa.text("owner_id IS NOT NULL")

posts = sa.Table(
    "posts",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("author", Text, nullable=False),
    sa.Column("original_id", Text, nullable=False, index=True),
    sa.Column("quoted_id", Text, index=True),
    sa.Column("created_at", Time, nullable=False, index=True),
    sa.Column("body", Json(Post), nullable=False),
    # When the source last showed that the post was there.
    sa.Column("checked_at", Time, nullable=False),
    sa.Column("stored_at", Time, index=True),
    # False once the text is dropped. The annotation stays, for the profiles and ratings that rest on it.
    sa.Column("has_text", sa.Boolean, nullable=False, default=True),
    # Uploaded posts cannot be verified, so they count for their uploader alone.
    subscriber_column("owner_id", nullable=True),
    # None for a post as its source gave it. "shown" is a card's copy, with its thread joined; a private post is
    # "own", "liked" or "rated".
    sa.Column("role", Text),
    sa.Column("lang", Text),
    sa.Column("vector", sa.LargeBinary),
    sa.Column("vector_version", Text),
    # Empty until the post is annotated.
    sa.Column("annotator_version", Text, nullable=False, default=""),
    sa.Column("annotated_at", Time),
    # A new, higher number whenever the post is annotated or loses text, so that a process can ask what it has not seen.
    sa.Column("generation", sa.BigInteger, index=True),
    sa.Index(None, "author", "created_at"),
    # Partial, so that no planner takes "has no owner" for a narrow search.
    sa.Index(None, "owner_id", "role", "created_at", sqlite_where=_HAS_OWNER, postgresql_where=_HAS_OWNER),
    sa.Index(None, "annotator_version", "created_at"),
)


IS_COLLECTED = posts.c.role.is_(None)
UPDATE_BY_KEY = posts.update().where(posts.c.id == sa.bindparam("key"))
_counter = sa.table("annotator", sa.column("generation"))


def row_of(post: Post, now: datetime) -> dict[str, Any]:
    return {
        "id": post.id,
        "author": post.author.key,
        "original_id": post.original_id,
        "quoted_id": post.quote_of and post.quote_of.id,
        "created_at": post.created_at,
        "body": post,
        "checked_at": now,
        "stored_at": now,
    }


def save(connection: sa.Connection, new: Iterable[Post], now: datetime) -> None:
    """Store public posts and the accounts that they name. A post already stored is left as it is."""
    new = sorted(new, key=lambda post: post.id)
    named: list[Account] = []
    for post in new:
        references = filter(None, (post.repost_of, post.quote_of, post.reply_to))
        named += [*post.mentioned, *(reference.author for reference in references)]
    accounts.add_unknown(connection, [*named, *(post.author for post in new)])
    insert_new(connection, posts, [row_of(post, now) for post in new])


def private_id(subscriber_id: int, post_id: str) -> str:
    return f"private:{subscriber_id}:{post_id}"


def save_private(
    connection: sa.Connection,
    subscriber_id: int,
    own: Iterable[Post],
    liked: Iterable[Post],
    now: datetime,
    *,
    rated: Iterable[Post] = (),
) -> None:
    """Store posts from an upload. Their rows are named by `private_id`; their bodies keep the source's id."""
    rows = [
        {**row_of(post, now), "id": private_id(subscriber_id, post.id), "owner_id": subscriber_id, "role": role}
        for role, group in (("own", own), ("liked", liked), ("rated", rated))
        for post in group
    ]
    insert_new(connection, posts, rows)


def written_by(keys: Collection[str]) -> sa.ColumnElement[bool]:
    return sa.and_(posts.c.author.in_(keys), IS_COLLECTED)


def uploaded_by(subscriber_id: int, role: str) -> sa.ColumnElement[bool]:
    return sa.and_(posts.c.owner_id == subscriber_id, posts.c.role == role)


def uploaded_roles(connection: sa.Connection, subscriber_id: int) -> set[str]:
    return set(connection.scalars(sa.select(posts.c.role).filter_by(owner_id=subscriber_id).distinct()))


def newest(connection: sa.Connection, condition: sa.ColumnElement[bool], limit: int) -> Sequence[Post]:
    query = sa.select(posts.c.body).where(condition).order_by(posts.c.created_at.desc(), posts.c.id)
    return connection.scalars(query.limit(limit)).all()


def by_ids(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Post]:
    query = sa.select(posts.c.id, posts.c.body)
    return {key: body for chunk in chunks(ids) for key, body in connection.execute(query.where(posts.c.id.in_(chunk)))}


def by_authors(connection: sa.Connection, keys: Iterable[str], since: datetime) -> list[Post]:
    """Public posts, in no order."""
    query = sa.select(posts.c.body).where(posts.c.created_at >= since, IS_COLLECTED)
    return [post for chunk in chunks(keys) for post in connection.scalars(query.where(posts.c.author.in_(chunk)))]


def last_post_times(connection: sa.Connection, keys: Iterable[str]) -> dict[str, datetime]:
    query = sa.select(posts.c.author, sa.func.max(posts.c.created_at)).where(IS_COLLECTED).group_by("author")
    return {
        key: when for chunk in chunks(keys) for key, when in connection.execute(query.where(posts.c.author.in_(chunk)))
    }


def checked_times(connection: sa.Connection, ids: Sequence[str]) -> dict[str, datetime]:
    """When each post was last seen to be there, itself or in a repost or quote. Dropped texts are left out."""
    query = sa.select(posts.c.body, posts.c.checked_at).where(_showing(ids), posts.c.has_text)
    seen = connection.execute(query.order_by(posts.c.checked_at))
    return {key: when for post, when in seen for key in post.shown_ids if key in ids}


def mark_checked(connection: sa.Connection, ids: Sequence[str], now: datetime) -> None:
    connection.execute(posts.update().where(_showing(ids)).values(checked_at=now))


def _showing(ids: Sequence[str]) -> sa.ColumnElement[bool]:
    return sa.and_(sa.or_(posts.c.original_id.in_(ids), posts.c.quoted_id.in_(ids)), IS_COLLECTED)


def withdraw(connection: sa.Connection, ids: Iterable[str]) -> None:
    """Forget the text of posts deleted at their source, in their reposts and quotes too. Their quotes say so."""
    is_public, changed = posts.c.owner_id.is_(None), []
    for chunk in chunks(ids):
        showing = sa.and_(sa.or_(posts.c.id.in_(chunk), posts.c.original_id.in_(chunk)), is_public, posts.c.has_text)
        changed += _rewrite(connection, showing, _without_text, has_text=False, annotator_version="")
        quoting = sa.and_(posts.c.quoted_id.in_(chunk), is_public)
        changed += _rewrite(connection, quoting, partial(_without_quoted_text, gone=True), annotator_version="")
    note_changed(connection, changed)


def drop_text(connection: sa.Connection, condition: sa.ColumnElement[bool], limit: int | None = None) -> int:
    """Keep only ids, accounts, times and counts of the matching posts. Returns how many changed."""
    changed = _rewrite(connection, sa.and_(condition, posts.c.has_text), _without_text, limit, has_text=False)
    note_changed(connection, changed)
    return len(changed)


def take_generations(connection: sa.Connection, count: int) -> range:
    """The counter stays locked until the commit, so generations become visible in order. Lock the posts first."""
    counting = _counter.update().values(generation=_counter.c.generation + count).returning(_counter.c.generation)
    last = connection.scalar(counting) or 0
    return range(last - count + 1, last + 1)


def note_changed(connection: sa.Connection, ids: Sequence[str]) -> None:
    if ids:
        numbered = zip(ids, take_generations(connection, len(ids)), strict=True)
        connection.execute(UPDATE_BY_KEY, [{"key": key, "generation": number} for key, number in numbered])


def _without_text(post: Post) -> Post:
    return replace(_without_quoted_text(post), text="", links=(), media=(), warning="")


def _without_quoted_text(post: Post, **marks: bool) -> Post:
    return replace(post, quote_of=post.quote_of and replace(post.quote_of, text="", **marks))


def _rewrite(
    connection: sa.Connection,
    condition: sa.ColumnElement[bool],
    change: Callable[[Post], Post],
    limit: int | None = None,
    **values: Any,
) -> list[str]:
    bodies = dict(connection.execute(sa.select(posts.c.id, posts.c.body).where(condition).limit(limit)).all())
    if rows := [{"key": key, "body": change(bodies[key])} for key in sorted(bodies)]:
        connection.execute(UPDATE_BY_KEY.values(values), rows)
    return list(bodies)


def mark_textless(connection: sa.Connection, row_ids: Iterable[str]) -> None:
    for chunk in chunks(row_ids):
        connection.execute(posts.update().where(posts.c.id.in_(chunk), posts.c.role == "rated").values(has_text=False))
