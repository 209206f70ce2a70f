"""What the entity pipeline finds in a text."""

from typing import Literal

from msgspec import Struct

from engine.posts import Post

EntityType = Literal["Person", "Location", "Organization", "Product", "Event", "Character", "Thing"]

# Wikipedia forbids "#" in titles, so no title can be taken for a NIL cluster.
NIL_PREFIX = "#"


class Mention(Struct, frozen=True, array_like=True, gc=False):
    start: int
    end: int
    """Code points, end exclusive."""
    type: EntityType
    key: str
    """The entity: its Wikipedia title (English if it has one, else `LANG:Title`), or `NIL_PREFIX` and a cluster."""
    name: str
    """What to call the entity in a message."""

    @property
    def linked(self) -> bool:
        return not self.key.startswith(NIL_PREFIX)


class Annotation(Struct, frozen=True, array_like=True, gc=False):
    lang: str
    mentions: tuple[Mention, ...]
    vector: bytes = b""
    """The text's meaning: a unit vector times 127, as int8. Empty when unknown or from another model version."""


class AnnotatedPost(Struct, frozen=True, array_like=True, gc=False):
    post: Post
    annotation: Annotation
    """Of `post.content`."""
