"""Words, handles, hashtags and links, with their offsets in code points."""

import re
from typing import Literal, NamedTuple, cast

Kind = Literal["url", "handle", "hashtag", "word", "mark"]

_LETTERS = r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*"
URL = r"(?:https?://|www\.)\S+"
# A Mastodon handle carries its server, and a Bluesky handle is a domain name.
HANDLE = r"(?<![\w@])@\w+(?:@\w[\w-]*(?:\.\w[\w-]*)+|(?:-\w+)*(?:\.[a-z0-9][a-z0-9-]*)*\.(?:social|com|org|net|app)\b)?"
HASHTAG = r"(?<![\w&#])#(?=\d*[^\W\d])\w+"
WORD = rf"{_LETTERS}(?:['’&]{_LETTERS})*"

_WORD = re.compile(WORD)
_TOKEN = re.compile(rf"(?P<url>{URL})|(?P<handle>{HANDLE})|(?P<hashtag>{HASHTAG})|(?P<word>{WORD})|(?P<mark>\S)")


class Token(NamedTuple):
    text: str
    start: int
    end: int
    kind: Kind


def tokenise(text: str) -> list[Token]:
    """Everything but white space. A word keeps an inner apostrophe or `&`; each other sign is a `mark`."""
    return [Token(match[0], *match.span(), cast(Kind, match.lastgroup)) for match in _TOKEN.finditer(text)]


def words(text: str) -> list[str]:
    """The words alone, as written, including those inside hashtags, handles and links."""
    return _WORD.findall(text)
