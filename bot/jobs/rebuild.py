"""Stores each subscriber's friend ranks and entity weights: daily, and soon after a rating or an edit."""

from datetime import timedelta

from bot.app import App
from bot.jobs.batches import for_each_subscriber
from storage.people.subscribers import Subscriber, subscribers


def _rebuild(app: App, subscriber: Subscriber) -> None:
    from bot.digests.profiles import rebuild

    rebuild(app, subscriber.id)


JOB = for_each_subscriber(
    "rebuild", subscribers.c.next_rebuild_at, subscribers.c.status == "active", _rebuild, timedelta(seconds=2)
)
