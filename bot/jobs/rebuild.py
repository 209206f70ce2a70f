"""Stores each subscriber's friend ranks and entity weights: daily, and soon after a rating or an edit."""

from datetime import timedelta

from bot.jobs.app import JobsApp
from bot.jobs.batches import for_each_subscriber
from storage.people.subscribers import Subscriber, subscribers


def _rebuild(app: JobsApp, subscriber: Subscriber) -> None:
    from bot.digests.profiles import rebuild

    rebuild(app, subscriber.id)


JOB = for_each_subscriber(
    "rebuild", subscribers.c.next_rebuild_at, subscribers.c.status == "active", _rebuild, timedelta(seconds=2)
)
