"""What becomes of a stored post when its source shows it again."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from engine.posts import Counts, Post

_FEW_REACTIONS = 20


class Listing(NamedTuple):
    """The newest page of an account's timeline, with the posts that were read before."""

    author: str
    posts: Sequence[Post]
    whole_after: datetime | None = None
    """It holds all that the account has shared since then. None for a source without reposts."""


def revised(stored: Post, seen: Post, *, is_settled: bool) -> Post:
    """The post with today's words and counts, and the date and author that it was first given.

    A change to a settled post makes every process sum up all of those again, so its counts follow only a leap.
    """
    counts = seen.counts or stored.counts
    if is_settled and _reactions(counts) < 3 * _reactions(stored.counts):
        counts = stored.counts
    # X gives only the opening of an old repost's original, and no date.
    if stored.repost_of and stored.repost_of.created_at and not (seen.repost_of and seen.repost_of.created_at):
        return replace(stored, counts=counts)
    quote, before = seen.quote_of, stored.quote_of
    # Another server's copy of a deleted post may linger, and X does not look up an old post's quote.
    if quote and before and quote.id == before.id and (before.gone or not (quote.text or quote.gone)):
        quote = before
    latest = replace(seen, author=stored.author, created_at=stored.created_at, quote_of=quote, counts=counts)
    return latest if is_edited(stored, latest) else replace(stored, counts=counts)


def is_edited(before: Post, after: Post) -> bool:
    return _as_read(before) != _as_read(after)


def _as_read(post: Post) -> tuple[object, ...]:
    return post.content, post.url, post.links, post.warning, len(post.media), post.quote_of and post.quote_of.gone


def _reactions(counts: Counts | None) -> int:
    return _FEW_REACTIONS + (counts.likes + counts.reposts + counts.replies if counts else 0)
