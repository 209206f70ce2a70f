"""Serves post files as a source. A file may grow or be replaced while the bot runs."""

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from threading import Lock
from zlib import crc32

import msgspec

from bot.sources.files import post_file
from bot.sources.source import FetchedPage, SourceError
from engine.errors import InputError
from engine.posts import Account, Post
from storage.content.spilled import Entry, SpilledTimelines

_decode = msgspec.json.Decoder(Post).decode


def _entry(post: Post) -> Entry:
    refers_to = [reference.id for reference in (post.repost_of, post.quote_of) if reference]
    return Entry(post.id, post.author.key, post.created_at, msgspec.json.encode(post), refers_to)


def _cursor(timeline: Sequence[tuple[float, bytes]], end: int) -> str:
    """Lines may be added in any order or changed, so what has been read is told by all of them."""
    return f"{end}:{crc32(b''.join([packed for _, packed in timeline[:end]]))}" if end else ""


class FileSource:
    def __init__(self, paths: Sequence[Path], now: Callable[[], datetime]) -> None:
        self._paths = paths
        self._now = now
        self._lock = Lock()
        self._stamps: list[tuple[int, int]] | None = None
        self._timelines: SpilledTimelines | None = None

    def resolve(self, address: str) -> Account:
        with self._current() as timelines:
            timeline = timelines.of(post_file.account(address).key)
        if not timeline:
            raise SourceError("not_found", f"The post file has no author named {address}.")
        return _decode(timeline[-1][1]).author

    def fetch(self, account: Account, cursor: str, since: datetime, limit: int) -> Iterator[FetchedPage]:
        """A post dated in the future appears when its time comes."""
        with self._current() as timelines:
            timeline = timelines.of(account.key)
        first = bisect_left(timeline, since.timestamp(), key=itemgetter(0))
        end = bisect_right(timeline, self._now().timestamp(), key=itemgetter(0))
        if cursor != (seen := _cursor(timeline, end)):
            before = int(count) if (count := cursor.partition(":")[0]).isdecimal() else 0
            start = max(first, end - limit, before if before <= end and cursor == _cursor(timeline, before) else 0)
            posts = [_decode(packed) for _, packed in timeline[start:end]]
            yield FetchedPage(posts, seen, _decode(timeline[end - 1][1]).author if end else None)

    def follows(self, account: Account, limit: int) -> list[Account]:
        return []

    def gone(self, post_ids: Sequence[str]) -> set[str]:
        with self._current() as timelines:
            return {key for key in post_ids if not timelines.knows(key)}

    @contextmanager
    def _current(self) -> Iterator[SpilledTimelines]:
        with self._lock:
            try:
                stamps = [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, self._paths)]
                if not self._timelines or stamps != self._stamps:
                    posts = (post for path in self._paths for post in post_file.read_posts(path))
                    self._timelines, self._stamps = SpilledTimelines(map(_entry, posts)), stamps
            except (InputError, OSError, sqlite3.OperationalError) as error:
                raise SourceError("unavailable", str(error)) from error
            yield self._timelines
