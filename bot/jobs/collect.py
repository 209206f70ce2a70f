"""Polls the free sources through the day, and collects once more just before each digest.

A unit serves one subscriber and has a time limit, so slow servers hold one slot, and only for so long.
"""

import time
from datetime import timedelta

from bot.collecting import gather, shares
from bot.collecting.fetching import CLAIM
from bot.jobs.app import JobsApp
from bot.jobs.job import Job
from bot.sources.registry import switched_on
from bot.sources.work_limits import time_limit
from storage.content import collection_times, cursors, demand
from storage.people import usage

BEFORE_DIGEST = timedelta(minutes=15)
PREPARE_SECONDS = 120
LATE_PREPARE = timedelta(seconds=30)
"""How long a digest that is already due waits for its sources, as after downtime."""
_ACCOUNTS_PER_UNIT = 256
_UNITS_AT_ONCE = 64
# The unit for the general feeds, and for accounts that nobody needs any more.
_GENERAL = "general"


def _polled(app: JobsApp) -> list[str]:
    return [name for name in switched_on(app) if app.sources[name].poll_every]


def _polls_due(app: JobsApp) -> list[str]:
    now, polled, general = app.now(), _polled(app), [feed.key for feed in app.general_feeds]
    spent = usage.spenders(one.at(now) for one in (shares.POSTS_AN_HOUR, shares.POSTS_A_DAY, shares.POLLING_SECONDS))
    with app.db.connect() as connection:
        waiting = demand.with_polls_due(connection, polled, now, spent, _UNITS_AT_ONCE)
        has_general = cursors.any_due(connection, polled, now, demand.unneeded_or(general))
    return [_GENERAL] * has_general + list(map(str, waiting))


def _poll(app: JobsApp, key: str) -> None:
    now, began = app.now(), time.monotonic()
    subscriber_id = int(key) if key.isdecimal() else None
    whose = demand.unneeded_or([feed.key for feed in app.general_feeds])
    whose = whose if subscriber_id is None else demand.is_needed_by(subscriber_id)
    with app.db.begin() as connection:
        due = cursors.take_due(connection, _polled(app), whose, now, now + CLAIM, _ACCOUNTS_PER_UNIT)
    gather.poll(app, due, subscriber_id)
    if due and subscriber_id is not None:
        with app.db.begin() as connection:
            shares.POLLING_SECONDS.spend(connection, subscriber_id, app.now(), time.monotonic() - began)


def _digests_near(app: JobsApp) -> list[str]:
    with app.db.connect() as connection:
        return list(map(str, collection_times.unprepared(connection, app.now() + BEFORE_DIGEST)))


def _prepare(app: JobsApp, key: str) -> None:
    now, subscriber_id = app.now(), int(key)
    with app.db.begin() as connection:
        waiting = collection_times.unprepared(connection, now + BEFORE_DIGEST, subscriber_id)
        if not (due_at := waiting.get(subscriber_id)):
            return
        # Noted first and kept through retries, so that the digest goes out even if this fails or hangs.
        latest = max(due_at, now + LATE_PREPARE)
        by = collection_times.noted(connection, "prepare_by", [subscriber_id]).get(subscriber_id)
        if not (by and due_at <= by <= latest):
            collection_times.note(connection, "prepare_by", {subscriber_id: (by := latest)})
    with time_limit(min((by - now).total_seconds(), PREPARE_SECONDS), subscriber_id):
        gather.prepare(app, subscriber_id)
    with app.db.begin() as connection:
        collection_times.note(connection, "prepared_for", waiting)


JOBS = (
    Job("prepare", "network", _digests_near, _prepare, every=timedelta(seconds=5)),
    Job("collect", "network", _polls_due, _poll, every=timedelta(minutes=1)),
)
