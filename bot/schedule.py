"""When a subscriber's digests fall due, by the clock on their wall."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from storage.people.subscribers import Subscriber


def local_date(subscriber: Subscriber, instant: datetime) -> date:
    return instant.astimezone(ZoneInfo(subscriber.zone)).date()


def _times_around(subscriber: Subscriber, now: datetime) -> list[datetime]:
    """A time that a clock change repeats counts once, and one that it skips comes an hour later."""
    days = (local_date(subscriber, now) + timedelta(days=offset) for offset in range(-8, 9))
    zone = ZoneInfo(subscriber.zone)
    return [
        datetime.combine(day, subscriber.local_time, zone).astimezone(UTC)
        for day in days
        if day.weekday() in subscriber.weekdays
    ]


def next_digest_at(subscriber: Subscriber, now: datetime) -> datetime | None:
    """The first digest time after now; None for a subscriber who chose no days."""
    return next((when for when in _times_around(subscriber, now) if when > now), None)


def latest_digest_at(subscriber: Subscriber, now: datetime) -> datetime:
    """The digest time that has most recently come: after downtime, the only one worth sending."""
    return max((when for when in _times_around(subscriber, now) if when <= now), default=now)
