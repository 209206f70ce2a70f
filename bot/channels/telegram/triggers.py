"""Keeps others' text from acting in Telegram.

Outside code and links, Telegram takes any `@name` for its own user of that name, any `/word` for a command that one tap
sends, and any `tg://` address for an action in the app. See `find_entities` in tdlib's MessageEntity.cpp.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.messages import Span

# Telegram removes these characters before it looks.
_REMOVED = "[\r\u2028-\u202e\u030a\u0333\u033f]*"
_NAME = f"(?:{_REMOVED}[a-z0-9_])+"
_SCHEME = _REMOVED.join(["t", "(?:g|o", "n)", ":", "/", "/"])
_TRIGGER = re.compile(
    rf"(?<!\w)@{_NAME}(?:[.@-]+{_NAME})*|(?<![\w/<>])/{_NAME}(?:@{_NAME})?|{_SCHEME}{_REMOVED}[\w-]+", re.IGNORECASE
)
_HOST = r"(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d{1,4})?"
_ADDRESS = rf"(?<![\w.@-])(?:https?://)?{_HOST}[/?#][^\s<>\"«»]*[^\s<>\"«».:;,('?!`)]"
_ADDRESS_OR_TRIGGER = re.compile(f"(?P<address>{_ADDRESS})|{_TRIGGER.pattern}", re.IGNORECASE)
_SURE_LINK = re.compile(rf"https?://{_HOST}(?:[/?#]|$)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def disarmed(spans: Sequence[Span]) -> Iterator[tuple[Span, bool]]:
    """The same text in pieces, each with whether it is to be set as code."""
    # Telegram looks at the text as a whole, so a trigger may lie across spans.
    whole, start = "".join(span.text for span in spans), 0
    found = [one for one in _ADDRESS_OR_TRIGGER.finditer(whole) if _TRIGGER.search(one[0])]
    for span in spans:
        at, end = start, start + len(span.text)
        # A link that Telegram finds invalid is left as plain text.
        if span.style != "code" and not span.commands and not _SURE_LINK.match(span.url):
            for match in (one for one in found if one.start() < end and one.end() > start):
                left, right = max(match.start(), start), min(match.end(), end)
                if at < left:
                    yield replace(span, text=whole[at:left]), False
                yield _inert(replace(span, text=whole[left:right]), match["address"])
                at = right
        if at < end:
            yield replace(span, text=whole[at:end]), False
        start = end


def _inert(piece: Span, address: str | None) -> tuple[Span, bool]:
    if address:
        return replace(piece, url=address if _SURE_LINK.match(address) else f"https://{address}"), False
    if piece.style == "spoiler":
        # Code cannot be hidden, so these are broken up with a character that does not show.
        return replace(piece, text=_WORD_JOINER + re.sub("[@/]", rf"\g<0>{_WORD_JOINER}", piece.text)), False
    return piece, True
