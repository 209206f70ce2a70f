"""When each subscriber's accounts were last collected for, and when their follows are next read."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from storage.database.schema import Time, metadata, subscriber_column, upsert
from storage.people.subscribers import subscribers

collections = sa.Table(
    "collections",
    metadata,
    subscriber_column(primary_key=True),
    # The time of the digest for which posts were last collected.
    sa.Column("prepared_for", Time),
    sa.Column("next_follows_at", Time),
    # When the paid source was last read for a digest.
    sa.Column("paid_at", Time),
)


Moment = Literal["prepared_for", "next_follows_at", "paid_at"]


def unprepared(connection: sa.Connection, before: datetime, ids: range | None = None) -> dict[int, datetime]:
    """Subscribers whose next digest comes before the given time and has not been collected for, with its time."""
    query = (
        sa.select(subscribers.c.id, subscribers.c.next_digest_at)
        .outerjoin(collections)
        .where(subscribers.c.status == "active", subscribers.c.next_digest_at <= before)
        .where(collections.c.prepared_for.is_distinct_from(subscribers.c.next_digest_at))
        .order_by(subscribers.c.next_digest_at, subscribers.c.id)
    )
    if ids:
        query = query.where(subscribers.c.id.between(ids[0], ids[-1]))
    return dict(connection.execute(query).all())


def noted(connection: sa.Connection, column: Moment, subscriber_ids: Sequence[int]) -> dict[int, datetime]:
    query = sa.select(collections.c.subscriber_id, collections.c[column])
    rows = connection.execute(query.where(collections.c.subscriber_id.in_(subscriber_ids)))
    return {one: when for one, when in rows if when}


def note(connection: sa.Connection, column: Moment, times: Mapping[int, datetime | None]) -> None:
    """Set a time in `collections`, for those of the subscribers who have not left meanwhile."""
    present = sa.select(subscribers.c.id).where(subscribers.c.id.in_(times)).order_by(subscribers.c.id)
    rows = [
        {"subscriber_id": one, column: times[one]}
        for one in connection.scalars(present.with_for_update(read=True, key_share=True))
    ]
    upsert(connection, collections, rows)
