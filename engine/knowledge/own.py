"""The operator's own entities and aliases. They lie beside the built data, so a refresh leaves them alone."""

import hashlib
from pathlib import Path

from msgspec import Struct

from engine.annotations import EntityType
from engine.knowledge.keys import alias_key, display_name
from engine.knowledge.tsv import read_rows
from engine.knowledge.values import TYPES

FILE_NAME = "own.tsv"
REQUIRED, OPTIONAL = ("key",), ("type", "aliases")


class Own(Struct, frozen=True):
    entities: dict[str, EntityType | None] = {}
    aliases: dict[str, str] = {}
    """Alias key to entity key."""
    version: str = ""


def read_own(folder: Path) -> Own:
    file = folder / FILE_NAME
    rows = list(read_rows(file, REQUIRED, OPTIONAL)) if file.exists() else []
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
