"""Scheduled work that fails for one subscriber stays due, is tried ever more slowly, and is reported."""

from datetime import timedelta

import sqlalchemy as sa

from bot import alerts
from bot.conversation.turn import Turn
from bot.jobs.app import JobsApp
from bot.schedule import local_date
from storage.messaging import requests
from storage.people import failures, subscribers

DIGESTS = "compose"
"""The job that subscribers wait for."""
TRIES_BEFORE_ALERT = 3
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=15), timedelta(minutes=10)
STANDS = timedelta(days=1)
_PREFIX = "subscribers:"


def count(app: JobsApp, connection: sa.Connection, subscriber_id: int, job: str, more: int = 1) -> None:
    if subscribers.lock(connection, subscriber_id):
        tries = failures.tries(connection, subscriber_id, job) + more
        wait = min(FIRST_RETRY * 2 ** min(tries - 1, 16), LONGEST_RETRY)
        failures.put(connection, subscriber_id, job, tries, app.now() + wait)


def report(app: JobsApp, connection: sa.Connection, subscriber_id: int, job: str) -> None:
    if failures.tries(connection, subscriber_id, job) < TRIES_BEFORE_ALERT:
        return
    if job == DIGESTS:
        apologise(app, connection, subscriber_id)
    text = f"The {job} job keeps failing for subscriber {subscriber_id}, and is being retried; the log says why."
    alerts.failure(app, _PREFIX + job, text, connection, STANDS)


def apologise(app: JobsApp, connection: sa.Connection, subscriber_id: int) -> None:
    """Once a day at most."""
    subscriber = subscribers.lock(connection, subscriber_id)
    if not subscriber or subscriber.status != "active":
        return
    if requests.count_use(connection, subscriber_id, "apologies", local_date(subscriber, app.now())) == 1:
        turn = Turn(app, connection, subscriber)
        turn.say("notice.digest_late")
        turn.flush()


def clear(app: JobsApp, connection: sa.Connection, subscriber_id: int, job: str) -> None:
    if failures.tries(connection, subscriber_id, job):
        failures.remove(connection, subscriber_id, job)
        clear_alerts(app, connection)


def clear_alerts(app: JobsApp, connection: sa.Connection) -> None:
    """Of the jobs that no longer fail for anyone."""
    failing = failures.counts(connection, TRIES_BEFORE_ALERT)
    for key in alerts.standing(app, connection):
        if key.startswith(_PREFIX) and key.removeprefix(_PREFIX) not in failing:
            alerts.clear(app, key, connection)
