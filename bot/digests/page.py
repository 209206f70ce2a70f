"""A page of a digest, chosen but not yet sent. It is stored as JSON while it waits to be rechecked."""

from collections.abc import Collection
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from bot.collecting.health import Outage
from engine.reasons import Reason
from storage.people.digests import Card, Digest


class PlannedPage(Struct, frozen=True):
    cards: list[Card]
    shown: dict[str, list[str]]
    """By each card's original post, the ids of all posts whose words the card shows."""
    planned_at: datetime
    since: datetime
    continues: Digest | None
    """The digest that this is a further page of."""
    more: bool
    """Whether the top quartile holds another page."""
    candidates: int
    eligible: int
    outages: list[Outage]
    annotator_version: str
    vector_version: str
    unchecked: bool = False
    """A source could not say in time whether its posts are still there."""
    empty: tuple[Reason, ...] = ()
    """The typed interests that had nothing new."""

    @property
    def post_ids(self) -> list[str]:
        return sorted({key for keys in self.shown.values() for key in keys})

    def without(self, gone: Collection[str]) -> "PlannedPage":
        kept = [card for card in self.cards if not any(key in gone for key in self.shown[card.item.post.original_id])]
        return replace(self, cards=kept)
