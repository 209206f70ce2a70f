"""Drives a source as the collector does."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from bot.sources.source import SourceError

EVER = datetime(1970, 1, 1, tzinfo=UTC)


class Reader:
    """Keeps one account's cursor from fetch to fetch, and the pages that came before an error."""

    def __init__(self, source, address):
        self.source, self.account, self.cursor, self.posts = source, source.resolve(address), "", []

    def fetch(self, since=EVER, limit=1000):
        known = len(self.posts)
        for page in self.source.fetch(self.account, self.cursor, since, limit):
            self.posts += page.posts
            self.cursor, self.account = page.cursor, page.account or self.account
        return self.posts[known:]

    def texts(self, **bounds):
        return [post.text for post in self.fetch(**bounds)]


@contextmanager
def fails(problem, match=None):
    with pytest.raises(SourceError, match=match) as caught:
        yield caught
    assert caught.value.problem == problem
