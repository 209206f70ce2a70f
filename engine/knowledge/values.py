"""What look-ups in the knowledge base return."""

from enum import IntFlag
from typing import get_args

from msgspec import Struct

from engine.annotations import EntityType

TYPES: tuple[EntityType, ...] = get_args(EntityType)


class Kind(IntFlag):
    """Why an alias may mean an entity. The values are stored."""

    TITLE = 1
    SHORT_TITLE = 2
    """A title or redirect without its qualifier: "(film)" or ", Texas"."""
    REDIRECT = 4
    ANCHOR = 8
    DISAMBIGUATION = 16
    SURNAME = 32
    SUBTITLE = 64
    INITIALS = 128
    OWN = 256
    """The operator said so."""


class Entity(Struct, frozen=True, gc=False):
    id: int
    """Holds within one version only."""
    key: str
    type: EntityType | None
    popularity: float
    """On the scale of the number of articles that link here."""
    prominence: float
    """The logarithm of popularity as a share of the greatest, 0 to 1, which compares across knowledge bases."""


class Candidate(Struct, frozen=True, gc=False):
    entity: Entity
    count: int
    """Links with this text to this entity."""
    kinds: Kind
    languages: tuple[str, ...]


class Alias(Struct, frozen=True, gc=False):
    key: str
    candidates: tuple[Candidate, ...]
    """Best first. Empty for a name whose meaning is unknown."""
    type: EntityType | None
    """What a gazetteer takes the name for."""
    ambiguous: bool
    """A disambiguation page has this name."""


class NgramCounts(Struct, frozen=True, gc=False):
    count: int
    inner: int
    """Occurrences that do not start a sentence."""
    capitalised: int
    """Inner occurrences whose first and last words are capitalised."""
    upper: int
    """Occurrences whose first and last words are all capitals."""
