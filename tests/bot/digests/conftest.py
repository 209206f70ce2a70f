import itertools
from datetime import timedelta

import pytest

from bot.digests.planning import plan_page
from bot.digests.profiles import rebuild
from bot.digests.rating import rate
from bot.digests.recording import record
from bot.jobs import annotate
from engine.posts import Account, Post
from storage.content import posts
from storage.people import digests, interests, subscribers, ties


def account(handle, source="file"):
    return Account(f"{source}:{handle}", handle)


class World:
    """Posts put straight into the database, and subscribers who follow their authors."""

    def __init__(self, app):
        self.app, self.numbers = app, itertools.count(1)

    def post(self, handle, text, hours_ago=1, source="file", **fields):
        at = self.app.now() - timedelta(hours=hours_ago)
        post = Post(f"{source}:{next(self.numbers)}", account(handle, source), at, text, **fields)
        with self.app.db.begin() as connection:
            posts.save(connection, [post], self.app.now())
        return post

    def subscribe(self, own, *follows, source="file", **settings):
        with self.app.db.begin() as connection:
            subscriber = subscribers.add(
                connection, f"telegram:{next(self.numbers)}", self.app.now(), status="active", **settings
            )
            ties.add(connection, subscriber.id, "own", [account(own, source)])
            ties.add(connection, subscriber.id, "follows", [account(handle, source) for handle in follows])
        return subscriber

    def annotate(self):
        while annotate.due(self.app):
            annotate.run(self.app, "0")

    def send(self, subscriber, more=False):
        page = plan_page(self.app, subscriber, more)
        with self.app.db.begin() as connection:
            return record(self.app, connection, subscriber, page)

    def rate(self, subscriber, card, value):
        with self.app.db.begin() as connection:
            rate(self.app, connection, subscriber.id, digests.card(connection, subscriber.id, card.id), value)

    def weights(self, subscriber):
        rebuild(self.app, subscriber.id)
        with self.app.db.connect() as connection:
            return {one.key: one.weight for one in interests.top(connection, subscriber.id)}

    def stored(self, ids):
        with self.app.db.connect() as connection:
            return posts.by_ids(connection, ids)


@pytest.fixture
def world(app):
    return World(app)
