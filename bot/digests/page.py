"""A page of a digest, chosen but not yet sent."""

from dataclasses import dataclass
from datetime import datetime

from bot.collecting.health import Outage
from storage.people.digests import Card, Digest


@dataclass(frozen=True)
class PlannedPage:
    cards: list[Card]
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
