"""Reads what a subscriber has told us into the engine's `Reader`."""

from collections.abc import Callable, Collection, Iterable

import sqlalchemy as sa
from msgspec.structs import replace

from bot.collecting.readers import Tied, with_posts
from engine.annotations import AnnotatedPost
from engine.interests.ratings import LATEST_RATINGS
from engine.readers import Preference, Reader
from storage.content import annotations
from storage.people import preferences, ratings


def load_reader(connection: sa.Connection, subscriber_id: int, tied: Tied, vector_version: str) -> Reader:
    def read(condition: sa.ColumnElement[bool], limit: int) -> Iterable[AnnotatedPost]:
        return annotations.load(connection, condition, vector_version, limit).values()

    return replace(
        with_posts(connection, subscriber_id, tied, read),
        ratings=tuple(ratings.of(connection, subscriber_id, vector_version, LATEST_RATINGS)),
        preferences=tuple(preferences.of(connection, subscriber_id)),
    )


def with_current_keys(stated: Collection[Preference], current_key: Callable[[str, str], str]) -> tuple[Preference, ...]:
    """Each stance on an entity also holds under today's key. Where two meet, a mute wins, then the later."""
    renamed = [replace(one, key=current_key(one.key, one.label)) for one in stated if one.kind == "entity"]
    weakest_first = sorted([*renamed, *stated], key=lambda one: (one.stance == "muted", one.set_at))
    return tuple({(one.kind, one.key): one for one in weakest_first}.values())
