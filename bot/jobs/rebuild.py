"""Stores each subscriber's friend ranks and entity weights: daily, and soon after a rating or an edit."""

from datetime import timedelta

from bot.jobs.app import JobsApp
from bot.jobs.batches import for_each_subscriber
from storage.people.subscribers import Subscriber


def _rebuild(app: JobsApp, subscriber: Subscriber) -> bool:
    from bot.digests.profiles import rebuild

    rebuild(app, subscriber.id)
    return True


JOB = for_each_subscriber("rebuild", "next_rebuild_at", _rebuild, timedelta(seconds=2))
