"""Serves post files as a source. A file may grow or be replaced while the bot runs."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from threading import Lock

from bot.sources import post_file
from bot.sources.source import Page, SourceError
from engine.errors import InputError
from engine.posts import Account, Post


class FileSource:
    def __init__(self, paths: Sequence[Path], now: Callable[[], datetime]) -> None:
        self._paths = paths
        self._now = now
        self._lock = Lock()
        self._stamps: list[tuple[int, int]] | None = None
        self._timelines: dict[str, list[Post]] = {}
        self._ids: set[str] = set()

    def resolve(self, address: str) -> Account:
        timeline = self._current().get(post_file.account(address).key)
        if not timeline:
            raise SourceError("not_found", f"The post file has no author named {address}.")
        return timeline[-1].author

    def fetch(self, account: Account, cursor: str, since: datetime, limit: int) -> Iterator[Page]:
        """A post dated in the future appears when its time comes."""
        timeline = self._current().get(account.key, [])
        first = bisect_left(timeline, since, key=lambda post: post.created_at)
        end = bisect_right(timeline, self._now(), key=lambda post: post.created_at)
        # Lines may be added in any order, so "nothing new" is told by the count and not by the newest time.
        if cursor != (seen := f"{end}:{timeline[end - 1].id}" if end else ""):
            yield Page(timeline[max(first, end - limit) : end], seen, timeline[end - 1].author if end else None)

    def follows(self, account: Account, limit: int) -> list[Account]:
        return []

    def gone(self, post_ids: Sequence[str]) -> set[str]:
        self._current()
        return set(post_ids) - self._ids

    def _current(self) -> dict[str, list[Post]]:
        with self._lock:
            try:
                stamps = [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, self._paths)]
                if stamps != self._stamps:
                    self._load()
                    self._stamps = stamps
            except (InputError, OSError) as error:
                raise SourceError("unavailable", str(error)) from error
            return self._timelines

    def _load(self) -> None:
        posts = {post.id: post for path in self._paths for post in post_file.read_posts(path)}
        timelines = defaultdict(list)
        for post in sorted(posts.values(), key=lambda post: post.created_at):
            timelines[post.author.key].append(post)
        referred = (reference for post in posts.values() for reference in (post.repost_of, post.quote_of))
        self._timelines, self._ids = dict(timelines), {*posts, *(reference.id for reference in referred if reference)}
