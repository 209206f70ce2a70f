"""Reads what a subscriber has told us into the engine's `Reader`."""

from collections.abc import Callable, Collection, Iterable, Mapping

import sqlalchemy as sa
from msgspec.structs import replace

from bot.sources.archive.reader import UNKNOWN_AUTHOR
from bot.windows import LIKES, OWN_POSTS
from engine.annotations import AnnotatedPost, Annotation
from engine.interests.ratings import LATEST_RATINGS
from engine.readers import Preference, Reader
from storage.content import annotations, posts
from storage.people import preferences, ratings, ties

Tied = Mapping[ties.Role, set[str]]
_NOT_ANNOTATED = Annotation("", ())


def load_reader(connection: sa.Connection, subscriber_id: int, tied: Tied, vector_version: str) -> Reader:
    def read(condition: sa.ColumnElement[bool], limit: int) -> Iterable[AnnotatedPost]:
        return annotations.load(connection, condition, vector_version, limit).values()

    return replace(
        _with_posts(connection, subscriber_id, tied, read),
        ratings=tuple(ratings.of(connection, subscriber_id, vector_version, LATEST_RATINGS)),
        preferences=tuple(preferences.of(connection, subscriber_id)),
    )


def load_ties(connection: sa.Connection, subscriber_id: int) -> Reader:
    """Enough to rank friends by, which does not wait for posts to be annotated."""

    def read(condition: sa.ColumnElement[bool], limit: int) -> Iterable[AnnotatedPost]:
        return (AnnotatedPost(post, _NOT_ANNOTATED) for post in posts.newest(connection, condition, limit))

    return _with_posts(connection, subscriber_id, ties.of(connection, subscriber_id), read)


def _with_posts(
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


def with_current_keys(stated: Collection[Preference], current_key: Callable[[str, str], str]) -> tuple[Preference, ...]:
    """Each stance on an entity also holds under today's key. Where two meet, a mute wins, then the later."""
    renamed = [replace(one, key=current_key(one.key, one.label)) for one in stated if one.kind == "entity"]
    weakest_first = sorted([*renamed, *stated], key=lambda one: (one.stance == "muted", one.set_at))
    return tuple({(one.kind, one.key): one for one in weakest_first}.values())
