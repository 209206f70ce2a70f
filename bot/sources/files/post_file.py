"""The post file: JSON Lines whose authors are accounts named `file:NAME`."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bot.lines import read_records
from bot.sources.dates import read_date
from engine.posts import Account, Counts, Link, Media, Post, Reference

SOURCE = "file"
_HANDLE = re.compile(r"(?<![\w/@])@(\w+(?:[.-]\w+)*)")
_URL = re.compile(r"https?://[^\s<>]*[^\s<>.,;:!?)\]\"'”’…]")
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[./-](\d\d?)[./-]\d{2,4}\b")
_ADVICE = "write it as 2020-10-05T18:32:40Z"
# Below it lie a spreadsheet's day numbers and dates such as 20201005, which would all be read as 1970.
_EARLIEST_UNIX_TIME = 1e8


class _Reference(Struct):
    id: str | int
    author: str
    text: str | None = None
    author_name: str | None = None
    url: str | None = None
    gone: bool | None = None


class _Link(Struct):
    url: str
    title: str | None = None


class _Media(Struct):
    url: str
    alt: str | None = None


class _Counts(Struct):
    likes: int | None = None
    reposts: int | None = None
    replies: int | None = None


class TextLine(Struct):
    """All that annotating needs of a line."""

    id: str | int
    text: str
    lang: str | None = None


class _Line(TextLine, kw_only=True):
    author: str
    created_at: str | float
    author_name: str | None = None
    url: str | None = None
    repost_of: _Reference | None = None
    quote_of: _Reference | None = None
    reply_to: _Reference | None = None
    links: tuple[_Link, ...] | None = None
    media: tuple[_Media, ...] | None = None
    warning: str | None = None
    counts: _Counts | None = None


def read_texts(path: Path) -> Iterator[TextLine]:
    return read_records(path, lambda record: msgspec.convert(record, TextLine))


def read_posts(path: Path) -> Iterator[Post]:
    return read_records(path, _post)


def post_id(written: str | int) -> str:
    return f"{SOURCE}:{str(written).strip()}"


@lru_cache(maxsize=8_192)
def account(handle: str, name: str = "") -> Account:
    """Handles compare without case."""
    handle = unicodedata.normalize("NFC", handle).strip().removeprefix("@")
    if not handle:
        raise ValueError("an author is empty")
    return Account(f"{SOURCE}:{handle.lower()}", handle, name)


def _post(record: dict[str, Any]) -> Post:
    line = msgspec.convert(record, _Line, strict=False)
    text = line.text
    links = {url: Link(url) for url in _URL.findall(text)} | {
        one.url: Link(one.url, one.title or "") for one in line.links or ()
    }
    return Post(
        id=post_id(line.id),
        author=account(line.author, line.author_name or ""),
        created_at=_time(line.created_at),
        text=text,
        lang=(line.lang or "").strip().lower(),
        url=line.url or "",
        repost_of=_reference(line.repost_of),
        quote_of=_reference(line.quote_of),
        reply_to=_reference(line.reply_to),
        mentioned=tuple(map(account, dict.fromkeys(_HANDLE.findall(text)))),
        links=tuple(links.values()),
        media=tuple(Media(one.url, one.alt or "") for one in line.media or ()),
        warning=line.warning or "",
        counts=_counts(line.counts),
    )


def _reference(given: _Reference | None) -> Reference | None:
    if given is None:
        return None
    author = account(given.author, given.author_name or "")
    return Reference(post_id(given.id), author, given.text or "", given.url or "", gone=bool(given.gone))


def _counts(given: _Counts | None) -> Counts | None:
    if given is None or given == _Counts():
        return None
    return Counts(*(max(0, count or 0) for count in (given.likes, given.reposts, given.replies)))


def _time(written: str | float) -> datetime:
    """ISO 8601, a spelt-out date or Unix time; UTC unless it says otherwise."""
    if not isinstance(written, str) and abs(written) < _EARLIEST_UNIX_TIME:
        raise ValueError(f"created_at {written:.10g} is too small for a Unix time; {_ADVICE}")
    try:
        moment = datetime.fromisoformat(written) if isinstance(written, str) else _from_unix(written)
    except (ValueError, OverflowError, OSError):
        moment = _spelt_time(str(written).strip())
    if not 1970 <= moment.year < 3000:
        raise ValueError(f"created_at {written!r} is not between 1970 and 2999")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _from_unix(number: float) -> datetime:
    in_milliseconds = number > 1e11
    return datetime.fromtimestamp(number / 1000 if in_milliseconds else number, UTC)


def _spelt_time(written: str) -> datetime:
    if re.fullmatch(r"\d{9,13}", written):
        return _from_unix(int(written))
    if (numbers := _DAY_OR_MONTH_FIRST.match(written)) and len({*map(int, numbers.groups())} & {*range(13)}) == 2:
        raise ValueError(f"created_at {written!r} could have the day or the month first; {_ADVICE}")
    if moment := read_date(written):
        return moment
    raise ValueError(f"created_at {written!r} is not a time; {_ADVICE}")
