"""Tells time passing from a clock that has jumped. Downtime looks like a jump, so one that lasts is believed."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.app import App
from storage.database.clock import Reading, has_history, last_reading

SLACK = timedelta(hours=2)
"""A clock that is out by less only makes something that much early or late."""
SUDDEN = timedelta(days=2)
BELIEVED_AFTER = timedelta(days=1)


def steady_now(app: App) -> datetime:
    """The time for what cannot be taken back, such as a purge. For a day after a sudden jump, it is the time before."""
    now = app.now()
    with app.db.connect() as connection:
        last = last_reading(connection)
    return _doubted_since(advanced(last, now)) or now


def advanced(last: Reading | None, now: datetime) -> Reading:
    if not last:
        return Reading(now)
    gap, doubted = now - last.seen_at, _doubted_since(last)
    if gap > SUDDEN:
        has_just_jumped = doubted and last.jumped_to and last.seen_at - last.jumped_to < SLACK
        return Reading(now, doubted if has_just_jumped else last.seen_at, now)
    if gap > SLACK and not doubted:
        return Reading(now, last.seen_at, now)
    return last._replace(seen_at=now)


def has_come_back(connection: sa.Connection, reading: Reading) -> bool:
    """Whether the clock shows a time that it jumped over, and that the bot has never been through."""
    now, start, end = reading
    return bool(
        start and end and start - SLACK <= now < end and not has_history(connection, start + SLACK, end - SLACK)
    )


def _doubted_since(reading: Reading) -> datetime | None:
    now, start, end = reading
    return start if start and end and end - start > SUDDEN and end - SLACK <= now < end + BELIEVED_AFTER else None
