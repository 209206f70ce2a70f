"""How much of each share a subscriber has used, in the hour or day that it was last used in."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from storage.database.schema import Text, Time, insert, metadata, subscriber_column
from storage.people.subscribers import subscribers

usage = sa.Table(
    "usage",
    metadata,
    subscriber_column(primary_key=True),
    sa.Column("share", Text, primary_key=True),
    sa.Column("since", Time, nullable=False),
    sa.Column("used", sa.Float, nullable=False),
)


class Period(NamedTuple):
    """One hour or day of a share."""

    share: str
    since: datetime
    most: float


def used(connection: sa.Connection, subscriber_id: int, period: Period) -> float:
    query = sa.select(usage.c.used).filter_by(subscriber_id=subscriber_id, share=period.share, since=period.since)
    return connection.scalar(query) or 0.0


def latest(connection: sa.Connection, subscriber_id: int, share: str) -> tuple[datetime, float] | None:
    query = sa.select(usage.c.since, usage.c.used).filter_by(subscriber_id=subscriber_id, share=share)
    return next(((since, used) for since, used in connection.execute(query).all()), None)


def by_others(connection: sa.Connection, subscriber_id: int, share: str, since: datetime) -> bool:
    others = sa.exists().where(usage.c.share == share, usage.c.since >= since, usage.c.subscriber_id != subscriber_id)
    return bool(connection.scalar(sa.select(others)))


def add(connection: sa.Connection, subscriber_id: int, period: Period, amount: float, carried: float = 0) -> None:
    """A new period starts with what is `carried`. Nothing is noted for someone who has left meanwhile."""
    present = sa.select(subscribers.c.id).filter_by(id=subscriber_id).with_for_update(read=True, key_share=True)
    if connection.scalar(present) is None:
        return
    row = {"subscriber_id": subscriber_id, "share": period.share, "since": period.since, "used": amount}
    later = {
        "since": period.since,
        "used": sa.case((usage.c.since == period.since, usage.c.used + amount), else_=carried + amount),
    }
    connection.execute(
        insert(connection, usage).values(row).on_conflict_do_update(index_elements=usage.primary_key, set_=later)
    )


def spenders(periods: Iterable[Period]) -> sa.Select[tuple[int]]:
    """The subscribers who have used up any of these."""
    spent = (
        (usage.c.share == one.share) & (usage.c.since == one.since) & (usage.c.used >= one.most) for one in periods
    )
    return sa.select(usage.c.subscriber_id).where(sa.or_(*spent))
