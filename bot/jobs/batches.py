"""Makes a job of work that falls due for each subscriber at a time in their row."""

from collections.abc import Callable
from datetime import timedelta

import structlog

from bot.jobs.app import JobsApp
from bot.jobs.job import Job
from storage.content import annotations
from storage.database.outages import is_outage
from storage.people import due, subscribers
from storage.people.subscribers import Subscriber

log = structlog.get_logger()

SUBSCRIBERS_PER_UNIT = 20
RETRY_AFTER = timedelta(minutes=10)
# Posts cost a fraction as much to take in all at once as subscriber by subscriber, so a backlog goes first.
BACKLOG_POSTS = 2_000
BACKLOG_WAITED_FOR = timedelta(seconds=15)


def for_each_subscriber(
    name: str, due_at: due.DueAt, serve: Callable[[JobsApp, Subscriber], None], every: timedelta
) -> Job:
    """`serve` moves `due_at` on. If it fails for one subscriber, that one is tried again later and the rest go on."""

    def shards_due(app: JobsApp) -> list[str]:
        with app.db.connect() as connection:
            is_behind = annotations.count(connection, annotations.unannotated(), BACKLOG_POSTS) == BACKLOG_POSTS
            by = app.now() - BACKLOG_WAITED_FOR * is_behind
            return [str(shard) for shard in due.shards(connection, due_at, by, SUBSCRIBERS_PER_UNIT)]

    def run(app: JobsApp, key: str) -> None:
        with app.db.connect() as connection:
            waiting = due.in_shard(connection, due_at, app.now(), int(key), SUBSCRIBERS_PER_UNIT)
        for subscriber in waiting:
            try:
                serve(app, subscriber)
            except Exception as error:
                if is_outage(error):
                    # The database is in trouble, not this subscriber.
                    raise
                log.exception("subscriber_failed", job=name, subscriber=subscriber.id)
                with app.db.begin() as connection:
                    subscribers.change(connection, subscriber.id, **{due_at: app.now() + RETRY_AFTER})

    return Job(name, "cpu", shards_due, run, every)
