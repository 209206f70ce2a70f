"""Posts, each stored once however many subscribers it concerns."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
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
    # Rises with each batch annotated, so that a process can ask what it has not seen.
    sa.Column("generation", sa.BigInteger, index=True),
    sa.Index(None, "author", "created_at"),
    # Partial, so that no planner takes "has no owner" for a narrow search.
    sa.Index(None, "owner_id", "role", "created_at", sqlite_where=_HAS_OWNER, postgresql_where=_HAS_OWNER),
    sa.Index(None, "annotator_version", "created_at"),
)


IS_COLLECTED = posts.c.role.is_(None)


def row_of(post: Post, now: datetime) -> dict[str, Any]:
    return {
        "id": post.id,
        "author": post.author.key,
        "original_id": post.original_id,
        "quoted_id": post.quote_of and post.quote_of.id,
        "created_at": post.created_at,
        "body": post,
        "checked_at": now,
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
    """When each post was last seen to be there, itself or in a repost or quote. Dropped posts are left out."""
    query = sa.select(posts.c.original_id, posts.c.quoted_id, posts.c.checked_at).where(_showing(ids), posts.c.has_text)
    seen = connection.execute(query.order_by(posts.c.checked_at))
    return {key: when for *keys, when in seen for key in keys if key in ids}


def mark_checked(connection: sa.Connection, ids: Sequence[str], now: datetime) -> None:
    connection.execute(posts.update().where(_showing(ids)).values(checked_at=now))


def _showing(ids: Sequence[str]) -> sa.ColumnElement[bool]:
    return sa.and_(sa.or_(posts.c.original_id.in_(ids), posts.c.quoted_id.in_(ids)), IS_COLLECTED)


def withdraw(connection: sa.Connection, ids: Iterable[str]) -> None:
    """Forget the text of posts deleted at their source, in their reposts and quotes too."""
    is_public = posts.c.owner_id.is_(None)
    for chunk in chunks(ids):
        showing = sa.and_(sa.or_(posts.c.id.in_(chunk), posts.c.original_id.in_(chunk)), is_public)
        # Passing through the annotator again is how every process learns of the change.
        drop_text(connection, showing, annotator_version="")
        quoting = sa.select(posts.c.id, posts.c.body).where(posts.c.quoted_id.in_(chunk), is_public)
        bodies = {key: _without_quoted_text(post) for key, post in connection.execute(quoting)}
        _rewrite(connection, bodies, annotator_version="")


def drop_text(
    connection: sa.Connection, condition: sa.ColumnElement[bool], limit: int | None = None, **values: Any
) -> int:
    """Keep only ids, accounts, times and counts of the matching posts. Returns how many changed."""
    found = connection.execute(sa.select(posts.c.id, posts.c.body).where(condition, posts.c.has_text).limit(limit))
    bodies = {key: replace(_without_quoted_text(post), text="", links=(), media=(), warning="") for key, post in found}
    _rewrite(connection, bodies, has_text=False, **values)
    return len(bodies)


def _without_quoted_text(post: Post) -> Post:
    return replace(post, quote_of=post.quote_of and replace(post.quote_of, text=""))


def _rewrite(connection: sa.Connection, bodies: dict[str, Post], **values: Any) -> None:
    if bodies:
        statement = posts.update().where(posts.c.id == sa.bindparam("key")).values(values)
        connection.execute(statement, [{"key": key, "body": body} for key, body in sorted(bodies.items())])


def mark_textless(connection: sa.Connection, row_ids: Iterable[str]) -> None:
    for chunk in chunks(row_ids):
        connection.execute(posts.update().where(posts.c.id.in_(chunk), posts.c.role == "rated").values(has_text=False))
