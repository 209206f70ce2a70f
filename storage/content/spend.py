"""What the paid source has cost, by UTC day, in millionths of a dollar."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import Literal, get_args

import sqlalchemy as sa
from msgspec import Struct

from storage.database.schema import RowId, Text, chunks, insert_new, metadata, subscriber_column
from storage.people.subscribers import subscribers
from storage.people.ties import ties

MILLIONTHS = 1_000_000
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

# An object is charged for once a day, however often it is read.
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


# These run several times for each paid request, where building them anew would cost more than the request.
_DAY, _WHO, _AMOUNT = (
    sa.bindparam("on", type_=sa.Date),
    sa.bindparam("who", type_=RowId),
    sa.bindparam("by", type_=RowId),
)
_READ = sa.select(spend_days).where(spend_days.c.day == _DAY)
_CHANGE = spend_days.update().where(spend_days.c.day == _DAY)
_LOCK = _CHANGE.values(reading=spend_days.c.reading).returning(*spend_days.c)
_ADD = {purpose: _CHANGE.values({purpose: spend_days.c[purpose] + _AMOUNT}) for purpose in get_args(Purpose)}
_THEIRS = sa.and_(spend_shares.c.subscriber_id == _WHO, spend_shares.c.day == _DAY)
_READ_SHARE = sa.select(spend_shares.c.amount).where(_THEIRS)
_ADD_SHARE = spend_shares.update().where(_THEIRS).values(amount=spend_shares.c.amount + _AMOUNT)
_ON_SOURCE = sa.exists().where(
    ties.c.subscriber_id == subscribers.c.id,
    ties.c.role.in_(("own", "chosen")),
    ties.c.account.startswith(sa.bindparam("prefix")),
)
_PAID_BEFORE = sa.exists().where(
    spend_shares.c.subscriber_id == subscribers.c.id, spend_shares.c.day < _DAY, spend_shares.c.amount > 0
)
_PAYERS = (
    sa.select(subscribers.c.id, ~_PAID_BEFORE)
    .where((subscribers.c.status.in_(("joining", "active")) & _ON_SOURCE) | (subscribers.c.id == _WHO))
    .order_by(subscribers.c.id)
)


def dollars(amount: int) -> str:
    return f"${amount / MILLIONTHS:,.{3 if amount % 10_000 else 2}f}"


def on(connection: sa.Connection, day: date) -> Day:
    row = connection.execute(_READ, {"on": day}).first()
    return Day(*row) if row else Day(day)


def since(connection: sa.Connection, first: date) -> list[Day]:
    query = sa.select(spend_days).where(spend_days.c.day >= first).order_by(spend_days.c.day)
    return [Day(*row) for row in connection.execute(query)]


def lock(connection: sa.Connection, day: date) -> Day:
    """The day's spend, which no other process can change until this transaction ends."""
    while not (row := connection.execute(_LOCK, {"on": day}).first()):
        insert_new(connection, spend_days, [{"day": day}])
    return Day(*row)


def add(connection: sa.Connection, day: date, purpose: Purpose, subscriber_id: int | None, amount: int) -> None:
    """Book a cost, or with a negative amount give one back. The day must be locked."""
    if not amount:
        return
    connection.execute(_ADD[purpose], {"on": day, "by": amount})
    if (
        subscriber_id is None
        or connection.execute(_ADD_SHARE, {"on": day, "who": subscriber_id, "by": amount}).rowcount
    ):
        return
    # Selected from the subscribers, because this one may have left meanwhile.
    row = sa.select(subscribers.c.id, sa.literal(day), sa.literal(amount)).where(subscribers.c.id == subscriber_id)
    connection.execute(spend_shares.insert().from_select(["subscriber_id", "day", "amount"], row))


def share_spent(connection: sa.Connection, day: date, subscriber_id: int) -> int:
    return connection.scalar(_READ_SHARE, {"on": day, "who": subscriber_id}) or 0


def mark_ran_out(connection: sa.Connection, day: date) -> None:
    lock(connection, day)
    connection.execute(_CHANGE.values(ran_out=True), {"on": day})


def unpaid(connection: sa.Connection, day: date, objects: Collection[str]) -> set[str]:
    query = sa.select(spend_objects.c.object).filter_by(day=day)
    paid = (connection.scalars(query.where(spend_objects.c.object.in_(chunk))) for chunk in chunks(objects))
    return set(objects).difference(*paid)


def mark_paid(connection: sa.Connection, day: date, objects: Collection[str]) -> None:
    insert_new(connection, spend_objects, [{"day": day, "object": one} for one in objects])


def forget_users(connection: sa.Connection, keys: Collection[str]) -> None:
    """Reading one of them again today is then booked again, which errs high."""
    for chunk in chunks(f"user:{key.removeprefix('x:')}" for key in keys if key.startswith("x:")):
        connection.execute(spend_objects.delete().where(spend_objects.c.object.in_(chunk)))


def payers(connection: sa.Connection, source: str, day: date, also: int | None) -> dict[int, bool]:
    """Who shares the budget, in the order of joining, and whether each has cost nothing before this day."""
    return {
        one: bool(new) for one, new in connection.execute(_PAYERS, {"prefix": f"{source}:", "on": day, "who": also})
    }


def purge(connection: sa.Connection, today: date) -> None:
    """The daily totals stay."""
    connection.execute(spend_objects.delete().where(spend_objects.c.day < today - timedelta(days=1)))


def purge_shares(connection: sa.Connection, today: date) -> None:
    connection.execute(spend_shares.delete().where(spend_shares.c.day < today - _SHARES_KEPT))
