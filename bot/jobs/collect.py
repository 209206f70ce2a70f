"""Polls the free sources through the day, and collects once more just before each digest."""

from datetime import timedelta
from math import ceil

from bot.collecting import gather
from bot.collecting.fetching import CLAIM
from bot.jobs.app import JobsApp
from bot.jobs.job import Job
from bot.sources.registry import switched_on
from storage.content import collection_times, cursors

BEFORE_DIGEST = timedelta(minutes=15)
_ACCOUNTS_PER_UNIT = 128
_UNITS_PER_SOURCE = 2
_SUBSCRIBERS_PER_UNIT = 25


def _polls_due(app: JobsApp) -> list[str]:
    """Each source has units of its own, so a slow one holds up no other."""
    polled = [name for name in switched_on(app) if app.sources[name].poll_every]
    most = _ACCOUNTS_PER_UNIT * _UNITS_PER_SOURCE
    with app.db.connect() as connection:
        waiting = {name: cursors.count_due(connection, name, app.now(), most) for name in polled}
    return [f"{name}/{unit}" for name, count in waiting.items() for unit in range(ceil(count / _ACCOUNTS_PER_UNIT))]


def _poll(app: JobsApp, key: str) -> None:

    now = app.now()
    with app.db.begin() as connection:
        due = cursors.take_due(connection, key.partition("/")[0], now, now + CLAIM, _ACCOUNTS_PER_UNIT)
    gather.poll(app, due)


def _digests_near(app: JobsApp) -> list[str]:
    with app.db.connect() as connection:
        waiting = collection_times.unprepared(connection, app.now() + BEFORE_DIGEST)
    return list(dict.fromkeys(str(subscriber_id // _SUBSCRIBERS_PER_UNIT) for subscriber_id in waiting))


def _prepare(app: JobsApp, key: str) -> None:

    first = int(key) * _SUBSCRIBERS_PER_UNIT
    with app.db.connect() as connection:
        waiting = collection_times.unprepared(
            connection, app.now() + BEFORE_DIGEST, range(first, first + _SUBSCRIBERS_PER_UNIT)
        )
    gather.prepare(app, list(waiting))
    with app.db.begin() as connection:
        collection_times.note(connection, "prepared_for", waiting)


JOBS = (
    Job("prepare", "network", _digests_near, _prepare, every=timedelta(seconds=5)),
    Job("collect", "network", _polls_due, _poll, every=timedelta(minutes=1)),
)
