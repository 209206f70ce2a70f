"""Reads a subscriber's ties and own posts into the engine's `Reader`."""

from collections.abc import Callable, Iterable, Mapping

import sqlalchemy as sa

from bot.windows import LIKES, OWN_POSTS
from engine.annotations import AnnotatedPost, Annotation
from engine.posts import UNKNOWN_AUTHOR
from engine.readers import Reader
from storage.content import posts
from storage.people import ties

Tied = Mapping[ties.Role, set[str]]
_NOT_ANNOTATED = Annotation("", ())


def load_ties(connection: sa.Connection, subscriber_id: int) -> Reader:
    """Enough to rank friends by, which does not wait for posts to be annotated."""

    def read(condition: sa.ColumnElement[bool], limit: int) -> Iterable[AnnotatedPost]:
        return (AnnotatedPost(post, _NOT_ANNOTATED) for post in posts.newest(connection, condition, limit))

    return with_posts(connection, subscriber_id, ties.of(connection, subscriber_id), read)


def with_posts(
    connection: sa.Connection,
    subscriber_id: int,
    tied: Tied,
    read: Callable[[sa.ColumnElement[bool], int], Iterable[AnnotatedPost]],
) -> Reader:
    uploaded = posts.uploaded_roles(connection, subscriber_id)
    own = [*read(posts.written_by(tied["own"]), OWN_POSTS)] if tied["own"] else []
    if "own" in uploaded:
        # An archive and the live account can hold the same post.
        live = {item.post.id for item in own}
        own += [item for item in read(posts.uploaded_by(subscriber_id, "own"), OWN_POSTS) if item.post.id not in live]
    return Reader(
        accounts=frozenset(tied["own"]),
        follows=frozenset(tied["follows"]),
        chosen=frozenset(tied["chosen"]),
        dropped=frozenset({*tied["dropped"], UNKNOWN_AUTHOR.key}),
        posts=tuple(own),
        likes=tuple(read(posts.uploaded_by(subscriber_id, "liked"), LIKES) if "liked" in uploaded else ()),
    )
