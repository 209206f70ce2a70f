"""Makes a job of work that falls due for each subscriber at a time in their row."""

from collections.abc import Callable
from datetime import datetime, timedelta

import sqlalchemy as sa
import structlog

from bot.jobs.app import JobsApp
from bot.jobs.job import Job
from storage.content import annotations
from storage.database.outages import is_outage
from storage.people import subscribers
from storage.people.subscribers import Subscriber

log = structlog.get_logger()

SHARDS = 16
SUBSCRIBERS_PER_UNIT = 20
RETRY_AFTER = timedelta(minutes=10)
# Posts cost a fraction as much to take in all at once as subscriber by subscriber, so a backlog goes first.
BACKLOG_POSTS = 2_000
BACKLOG_WAITED_FOR = timedelta(minutes=5)


def for_each_subscriber(
    name: str,
    due_at: sa.ColumnElement[datetime],
    ready: sa.ColumnElement[bool],
    work: Callable[[JobsApp, Subscriber], None],
    every: timedelta,
) -> Job:
    """`work` moves `due_at` on. If it fails for one subscriber, that one is tried again later and the rest go on."""
    shard = subscribers.subscribers.c.id % SHARDS

    def due(app: JobsApp) -> list[str]:
        with app.db.connect() as connection:
            is_behind = annotations.count(connection, annotations.unannotated(), BACKLOG_POSTS) == BACKLOG_POSTS
            waiting = (
                sa.select(shard).where(due_at <= app.now() - BACKLOG_WAITED_FOR * is_behind, ready).order_by(due_at)
            )
            return list(dict.fromkeys(map(str, connection.scalars(waiting.limit(SHARDS * SUBSCRIBERS_PER_UNIT)))))

    def run(app: JobsApp, key: str) -> None:
        with app.db.connect() as connection:
            waiting = sa.select(subscribers.subscribers).where(due_at <= app.now(), ready, shard == int(key))
            rows = connection.execute(waiting.order_by(due_at).limit(SUBSCRIBERS_PER_UNIT)).mappings().all()
        for subscriber in (Subscriber(**row) for row in rows):
            try:
                work(app, subscriber)
            except Exception as error:
                if is_outage(error):
                    # The database is in trouble, not this subscriber.
                    raise
                log.exception("subscriber_failed", job=name, subscriber=subscriber.id)
                with app.db.begin() as connection:
                    subscribers.change(connection, subscriber.id, **{str(due_at.key): app.now() + RETRY_AFTER})

    return Job(name, "cpu", due, run, every)
