"""A name found in a post, before it is linked."""

from msgspec import Struct

from engine.annotations import EntityType


class Name(Struct, frozen=True, gc=False):
    start: int
    end: int
    type: EntityType
    key: str
    """An alias key."""
    label: str
    """What to call it if it has no article."""
    caution: float = 1.0
    """Multiplies the evidence that a link needs."""
