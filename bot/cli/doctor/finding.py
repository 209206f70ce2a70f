"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    """With a note the bot works, but perhaps not as well as it could."""
    text: str
    remedy: str = ""
