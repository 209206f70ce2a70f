"""The one gate that every post and account passes on its way into storage, from any source or upload.

Each number, date, length and list is bounded. What fails is clamped or dropped alone, and the rest of the post stays.
Passing twice changes nothing more.
"""

import hashlib
import re
from datetime import UTC, datetime, timedelta

from engine.posts import Account, Counts, Link, Media, Post, Reference, local_id, source_of

MAX_KEY_BYTES = 2048
"""Postgres indexes at most 2,704 bytes, and some rows put a prefix before an id."""
MAX_TEXT = 50_000
"""Twice what X allows, which leaves room for expanded links."""
MAX_NOTE = 10_000
"""Of a link's title, a picture's description or a content warning."""
MAX_NAME = 320
MAX_URL = 8192
MAX_FEED_ADDRESS = 65_536
MAX_MENTIONED, MAX_LINKS, MAX_MEDIA = 100, 100, 30
MAX_ATTACHED = 50_000
"""Characters in all of a post's links together, and again in its pictures."""
MAX_COUNT = 10**10
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
CLOCK_SLACK = timedelta(days=1)
"""How far a source's clock may be ahead of ours."""

_KEY_OPENING = 200
_LANGUAGE = re.compile(r"[\w-]{0,35}", re.A)
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Postgres refuses NUL, and UTF-8 has no lone surrogates. U+FFFD takes their place, which keeps offsets."""
    return _UNSTORABLE.sub("\ufffd", text)


def bounded_key(key: str) -> str:
    """An account key or post id. One that is too long becomes its opening and a hash, so it stays its own."""
    key = storable(key)
    if len(whole := key.encode()) <= MAX_KEY_BYTES:
        return key
    return f"{key[:_KEY_OPENING]}#{hashlib.sha256(whole).hexdigest()}"


def feed_address(feed: Account) -> str:
    """Where a feed is read: at its key or, if that had to be shortened, at its `url`."""
    return feed.url if bounded_key(f"feed:{feed.url}") == feed.key else local_id(feed.key)


def bounded_account(account: Account) -> Account:
    key, url = bounded_key(account.key), _url(account.url)
    if source_of(key) == "feed":
        address = storable(feed_address(account))
        url = address if key != f"feed:{address}" and len(address) <= MAX_FEED_ADDRESS else url
    return Account(key, _text(account.handle, MAX_NAME), _text(account.name, MAX_NAME), url)


def bounded_post(post: Post, now: datetime) -> Post:
    """A post from the future is dated now, and one from before 1970 is dated then."""
    created_at = _time(post.created_at, now) or (EARLIEST if post.created_at.year <= EARLIEST.year else now)
    return Post(
        id=bounded_key(post.id),
        author=bounded_account(post.author),
        created_at=created_at,
        text=_text(post.text, MAX_TEXT),
        lang=post.lang if _LANGUAGE.fullmatch(post.lang) else "",
        url=_url(post.url),
        repost_of=_reference(post.repost_of, now),
        quote_of=_reference(post.quote_of, now),
        reply_to=_reference(post.reply_to, now),
        mentioned=tuple(one for one in map(bounded_account, post.mentioned[:MAX_MENTIONED]) if _is_modest(one)),
        links=tuple(Link(*one) for one in _attached([(one.url, one.title) for one in post.links[:MAX_LINKS]])),
        media=tuple(Media(*one) for one in _attached([(one.url, one.alt) for one in post.media[:MAX_MEDIA]])),
        warning=_text(post.warning, MAX_NOTE),
        counts=_counts(post.counts),
    )


def _text(text: str, most: int) -> str:
    return _HALF_CHARACTER.sub("\ufffd", text if len(text) <= most else f"{text[: most - 1]}…")


def _url(url: str) -> str:
    """Part of an address would lead somewhere else."""
    return storable(url) if len(url) <= MAX_URL else ""


def _is_modest(mentioned: Account) -> bool:
    return len(mentioned.key) + len(mentioned.url) <= MAX_KEY_BYTES


def _time(moment: datetime, now: datetime) -> datetime | None:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC) if EARLIEST <= moment <= now + CLOCK_SLACK else None


def _reference(other: Reference | None, now: datetime) -> Reference | None:
    if other is None:
        return None
    text = "" if other.gone else _text(other.text, MAX_TEXT)
    created_at = other.created_at and _time(other.created_at, now)
    return Reference(
        bounded_key(other.id), bounded_account(other.author), text, _url(other.url), created_at, other.gone
    )


def _attached(given: list[tuple[str, str]]) -> list[tuple[str, str]]:
    kept, room = [], MAX_ATTACHED
    for url, words in given:
        url, words = _url(url), _text(words, MAX_NOTE)
        if url and len(url) + len(words) <= room:
            kept.append((url, words))
            room -= len(url) + len(words)
    return kept


def _counts(counts: Counts | None) -> Counts | None:
    if counts is None:
        return None
    given = (counts.likes, counts.reposts, counts.replies)
    return Counts(*(one if type(one) is int and 0 <= one <= MAX_COUNT else 0 for one in given))
