"""Titles that passed to another article when theirs moved. Which one a stored key means depends on when it was made."""

from collections.abc import Sequence

import msgspec

FILE_NAME = "history.takeovers"
VERSIONS_KEPT = 36


class Takeovers(msgspec.Struct, frozen=True):
    version: str
    moves: dict[str, str]
    """From a key of that version to its article's key in the next."""


def decode(content: bytes | memoryview) -> list[Takeovers]:
    """Oldest first."""
    return msgspec.json.decode(content or b"[]", type=list[Takeovers])


def follow(key: str, made_by: str, history: Sequence[Takeovers]) -> str:
    """`made_by` is any version string that contains the knowledge base's."""
    start = max((place for place, step in enumerate(history) if step.version in made_by), default=len(history))
    for step in history[start:]:
        key = step.moves.get(key, key)
    return key
