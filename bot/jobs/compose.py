"""Plans each subscriber's daily digest when their hour has come and its posts have been collected."""

from datetime import timedelta

from bot import schedule
from bot.conversation.commands import pages
from bot.conversation.turn import Turn
from bot.jobs.app import JobsApp
from bot.jobs.batches import for_each_subscriber
from storage.messaging import requests
from storage.people import subscribers
from storage.people.subscribers import Subscriber


def _compose(app: JobsApp, subscriber: Subscriber) -> None:
    now = app.now()
    day = schedule.local_date(subscriber, schedule.latest_digest_at(subscriber, now))
    commit = pages.plan(app, subscriber, pages.DAILY.name, {"date": day.isoformat()}, pages.send_daily)
    with app.db.begin() as connection:
        current = subscribers.lock(connection, subscriber.id)
        if current and current.status == "active" and current.next_digest_at and current.next_digest_at <= now:
            if following := commit(Turn(app, connection, current)):
                requests.add(connection, current.id, *following)
            subscribers.change(connection, current.id, next_digest_at=schedule.next_digest_at(current, now))


JOB = for_each_subscriber("compose", "next_digest_at", _compose, timedelta(seconds=5))
