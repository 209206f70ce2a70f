"""Queues each subscriber's daily digest when their hour comes."""

from datetime import date, timedelta

import sqlalchemy as sa

from bot import schedule
from bot.conversation.rendering.cards import send_page
from bot.digests.page import PlannedPage
from bot.digests.recording import record
from bot.jobs.app import JobsApp
from bot.jobs.batches import for_each_subscriber
from storage.people import digests, subscribers
from storage.people.subscribers import Subscriber


def send(
    app: JobsApp, connection: sa.Connection, subscriber: Subscriber, page: PlannedPage, local_date: date | None = None
) -> None:
    """Record the page and queue its messages."""
    cards = record(app, connection, subscriber, page, local_date)
    send_page(app, connection, subscriber, page, cards, scheduled=local_date is not None)


def _compose(app: JobsApp, subscriber: Subscriber) -> None:
    from bot.digests.planning import plan_page

    now = app.now()
    local_date = schedule.local_date(subscriber, schedule.latest_digest_at(subscriber, now))
    page = plan_page(app, subscriber)
    with app.db.begin() as connection:
        current = subscribers.lock(connection, subscriber.id)
        if current and current.status == "active" and current.next_digest_at and current.next_digest_at <= now:
            if not digests.has_scheduled(connection, subscriber.id, local_date):
                send(app, connection, current, page, local_date)
            subscribers.change(connection, subscriber.id, next_digest_at=schedule.next_digest_at(current, now))


JOB = for_each_subscriber("compose", "next_digest_at", _compose, timedelta(seconds=5))
