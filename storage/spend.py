"""What X has cost, by UTC day, in millionths of a dollar."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import Literal

import sqlalchemy as sa
from msgspec import Struct

from storage.schema import Text, chunks, insert, insert_new, metadata, subscriber_column
from storage.subscribers import subscribers
from storage.ties import ties

Purpose = Literal["reading", "messages"]
_SHARES_KEPT = timedelta(days=60)

spend_days = sa.Table(
    "spend_days",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("reading", sa.BigInteger, nullable=False, default=0),
    sa.Column("messages", sa.BigInteger, nullable=False, default=0),
    sa.Column("ran_out", sa.Boolean, nullable=False, default=False),
)

spend_shares = sa.Table(
    "spend_shares",
    metadata,
    subscriber_column(primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("amount", sa.BigInteger, nullable=False),
)

# X charges for an object once a day, however often it is read.
spend_objects = sa.Table(
    "spend_objects",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("object", Text, primary_key=True),
)


class Day(Struct, frozen=True):
    day: date
    reading: int = 0
    messages: int = 0
    ran_out: bool = False

    @property
    def total(self) -> int:
        return self.reading + self.messages


def on(connection: sa.Connection, day: date) -> Day:
    row = connection.execute(sa.select(spend_days).filter_by(day=day)).first()
    return Day(*row) if row else Day(day)


def since(connection: sa.Connection, first: date) -> list[Day]:
    query = sa.select(spend_days).where(spend_days.c.day >= first).order_by(spend_days.c.day)
    return [Day(*row) for row in connection.execute(query)]


def lock(connection: sa.Connection, day: date) -> Day:
    """The day's spend, which no other process can change until this transaction ends."""
    statement = insert(connection, spend_days).values(day=day)
    locking = statement.on_conflict_do_update(index_elements=["day"], set_={"day": statement.excluded.day})
    return Day(*connection.execute(locking.returning(*spend_days.c)).one())


def add(connection: sa.Connection, day: date, purpose: Purpose, subscriber_id: int | None, amount: int) -> None:
    """Book a cost, or with a negative amount give one back. The day must be locked."""
    if not amount:
        return
    connection.execute(spend_days.update().filter_by(day=day).values({purpose: spend_days.c[purpose] + amount}))
    if subscriber_id is not None:
        # Selected from the subscribers, because this one may have left meanwhile.
        row = sa.select(subscribers.c.id, sa.literal(day), sa.literal(amount)).where(subscribers.c.id == subscriber_id)
        statement = insert(connection, spend_shares).from_select(["subscriber_id", "day", "amount"], row)
        more = {"amount": spend_shares.c.amount + statement.excluded.amount}
        connection.execute(statement.on_conflict_do_update(index_elements=spend_shares.primary_key, set_=more))


def share_spent(connection: sa.Connection, day: date, subscriber_id: int) -> int:
    return connection.scalar(sa.select(spend_shares.c.amount).filter_by(subscriber_id=subscriber_id, day=day)) or 0


def mark_ran_out(connection: sa.Connection, day: date) -> None:
    lock(connection, day)
    connection.execute(spend_days.update().filter_by(day=day).values(ran_out=True))


def unpaid(connection: sa.Connection, day: date, objects: Collection[str]) -> set[str]:
    query = sa.select(spend_objects.c.object).filter_by(day=day)
    paid = (connection.scalars(query.where(spend_objects.c.object.in_(chunk))) for chunk in chunks(objects))
    return set(objects).difference(*paid)


def mark_paid(connection: sa.Connection, day: date, objects: Collection[str]) -> None:
    insert_new(connection, spend_objects, [{"day": day, "object": one} for one in objects])


def payers(connection: sa.Connection, day: date, also: int | None) -> dict[int, bool]:
    """Who shares the budget, in the order of joining, and whether each has cost nothing before this day."""
    on_x = sa.select(ties).where(
        ties.c.subscriber_id == subscribers.c.id, ties.c.role.in_(("own", "chosen")), ties.c.account.startswith("x:")
    )
    earlier = sa.select(spend_shares).where(
        spend_shares.c.subscriber_id == subscribers.c.id, spend_shares.c.day < day, spend_shares.c.amount > 0
    )
    reading = sa.and_(subscribers.c.status.in_(("joining", "active")), on_x.exists())
    query = sa.select(subscribers.c.id, ~earlier.exists()).where(sa.or_(reading, subscribers.c.id == also))
    return {one: bool(new) for one, new in connection.execute(query.order_by(subscribers.c.id))}


def purge(connection: sa.Connection, today: date) -> None:
    """The daily totals stay."""
    connection.execute(spend_objects.delete().where(spend_objects.c.day < today - timedelta(days=1)))
    connection.execute(spend_shares.delete().where(spend_shares.c.day < today - _SHARES_KEPT))
