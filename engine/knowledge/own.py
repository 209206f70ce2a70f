"""The operator's own entities and aliases. They lie beside the built data, so a refresh leaves them alone."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from engine.annotations import EntityType
from engine.errors import InputError
from engine.knowledge.keys import alias_key, display_name
from engine.knowledge.tsv import check_row, read_rows
from engine.knowledge.values import TYPES

FILE_NAME = "own.tsv"
REQUIRED, OPTIONAL = ("key",), ("type", "aliases")


class Own(Struct, frozen=True):
    entities: dict[str, EntityType | None] = {}
    aliases: dict[str, str] = {}
    """Alias key to entity key."""
    version: str = ""


def read_own(folder: Path) -> Own:
    rows = _rows(folder)
    entities: dict[str, EntityType | None] = {}
    aliases: dict[str, str] = {}
    for key, kind, names in rows:
        entities[key] = next((known for known in TYPES if known == kind), entities.get(key))
        # "Paris (band)" is qualified because plain "Paris" means something else.
        if display_name(key) == key:
            aliases.setdefault(alias_key(key), key)
        aliases.update((alias_key(name), key) for name in names.split("|"))
    aliases.pop("", None)
    return Own(entities, aliases, hashlib.sha256(repr(rows).encode()).hexdigest()[:8] if rows else "")


def with_entity(folder: Path, key: str, kind: str, aliases: Sequence[str]) -> bytes:
    """The file's content with one more row."""
    names = [" ".join(alias.split()) for alias in aliases]
    for name in names:
        if "|" in name or not alias_key(name):
            raise InputError(f"The alias {name!r} needs a letter or digit, and cannot have a |.")
    row = check_row((*REQUIRED, *OPTIONAL), (key, kind, "|".join(names)), len(REQUIRED))
    return _content([*(old for old in _rows(folder) if old != row), row])


def without_entity(folder: Path, key: str) -> bytes:
    """The file's content without the rows of that key."""
    rows = _rows(folder)
    [tidied] = check_row(REQUIRED, [key], len(REQUIRED))
    kept = [row for row in rows if row[0].casefold() != tidied.casefold()]
    if kept == rows:
        raise InputError(f"{key!r} is not one of your own entities in {folder / FILE_NAME}.")
    return _content(kept)


def _rows(folder: Path) -> list[list[str]]:
    file = folder / FILE_NAME
    return list(read_rows(file, REQUIRED, OPTIONAL)) if file.exists() else []


def _content(rows: list[list[str]]) -> bytes:
    return "".join("\t".join(row) + "\n" for row in ([*REQUIRED, *OPTIONAL], *rows)).encode(errors="replace")
