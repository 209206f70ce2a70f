"""How far each account has been read, and when to read it next."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from engine.posts import source_of
from storage.database.schema import Text, Time, chunks, insert_new, metadata, upsert

cursors = sa.Table(
    "cursors",
    metadata,
    sa.Column("account", Text, primary_key=True),
    sa.Column("source", Text, nullable=False),
    sa.Column("cursor", Text, nullable=False, default=""),
    sa.Column("depth", sa.Integer, nullable=False, default=0),
    sa.Column("fetched_at", Time),
    sa.Column("next_poll_at", Time),
    sa.Column("claimed_until", Time),
    sa.Column("problem", Text, nullable=False, default=""),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("failing_since", Time),
    sa.Column("retry_at", Time),
    sa.Column("counted_on", sa.Date),
    sa.Column("counted", sa.Integer, nullable=False, server_default="0"),
    sa.Index(None, "source", "next_poll_at"),
)


class Cursor(Struct, frozen=True):
    account: str
    source: str
    cursor: str = ""
    depth: int = 0
    """The most posts that were ever asked for at once."""
    fetched_at: datetime | None = None
    """The last success."""
    next_poll_at: datetime | None = None
    """None while the account is read only on demand."""
    claimed_until: datetime | None = None
    problem: str = ""
    failures: int = 0
    failing_since: datetime | None = None
    retry_at: datetime | None = None
    counted_on: date | None = None
    counted: int = 0
    """The posts stored on that day."""


def of(connection: sa.Connection, keys: Iterable[str]) -> dict[str, Cursor]:
    queries = (sa.select(cursors).where(cursors.c.account.in_(chunk)) for chunk in chunks(keys))
    return {row.account: Cursor(*row) for query in queries for row in connection.execute(query)}


def claim(connection: sa.Connection, keys: Iterable[str], now: datetime, until: datetime) -> dict[str, Cursor]:
    """Take those of the accounts that nobody else is fetching. A dead process's claim runs out."""
    keys = sorted(keys)
    insert_new(connection, cursors, [{"account": key, "source": source_of(key)} for key in keys])
    free = sa.or_(cursors.c.claimed_until.is_(None), cursors.c.claimed_until <= now)
    claimed: dict[str, Cursor] = {}
    for chunk in chunks(keys):
        chosen = _unlocked(sa.select(cursors.c.account).where(cursors.c.account.in_(chunk), free))
        taking = cursors.update().where(cursors.c.account.in_(chosen)).values(claimed_until=until)
        claimed |= {row.account: Cursor(*row) for row in connection.execute(taking.returning(*cursors.c))}
    return claimed


def _unlocked(query: sa.Select[Any]) -> sa.Select[Any]:
    # Postgres workers pass over each other's rows, where waiting could deadlock. SQLite has one writer anyway.
    return query.with_for_update(skip_locked=True)


def is_due(sources: Sequence[str], now: datetime) -> sa.ColumnElement[bool]:
    return cursors.c.source.in_(sources) & (cursors.c.next_poll_at <= now)


def take_due(
    connection: sa.Connection,
    sources: Sequence[str],
    among: sa.ColumnElement[bool],
    now: datetime,
    until: datetime,
    limit: int,
) -> list[str]:
    """The accounts most overdue for a poll, in that order. They are due again at `until`, should the caller die."""
    due = sa.select(cursors.c.account).where(is_due(sources, now), among)
    if not (keys := list(connection.scalars(_unlocked(due.order_by(cursors.c.next_poll_at).limit(limit))))):
        return []
    taking = cursors.update().where(cursors.c.account.in_(keys), cursors.c.next_poll_at <= now)
    taken = set(connection.scalars(taking.values(next_poll_at=until).returning(cursors.c.account)))
    return [key for key in keys if key in taken]


def any_due(connection: sa.Connection, sources: Sequence[str], now: datetime, among: sa.ColumnElement[bool]) -> bool:
    return connection.scalar(sa.select(cursors.c.account).where(is_due(sources, now), among).limit(1)) is not None


def poll_at(connection: sa.Connection, keys: Iterable[str], when: datetime) -> None:
    upsert(
        connection, cursors, [{"account": key, "source": source_of(key), "next_poll_at": when} for key in sorted(keys)]
    )


def last_success(connection: sa.Connection, source: str) -> datetime | None:
    latest: datetime | None = connection.scalar(sa.select(sa.func.max(cursors.c.fetched_at)).filter_by(source=source))
    return latest


def save(connection: sa.Connection, changed: Iterable[Cursor]) -> None:
    upsert(connection, cursors, [msgspec.structs.asdict(one) for one in sorted(changed, key=lambda one: one.account)])


def stop_polling(connection: sa.Connection, keys: Sequence[str]) -> None:
    if keys:
        connection.execute(cursors.update().where(cursors.c.account.in_(keys)).values(next_poll_at=None))


def forget(connection: sa.Connection, keys: Iterable[str]) -> None:
    """The next fetch of these accounts starts afresh. Call it when their posts are removed."""
    for chunk in chunks(keys):
        connection.execute(cursors.delete().where(cursors.c.account.in_(chunk)))


def forget_idle(connection: sa.Connection, before: datetime) -> None:
    last_tried = sa.func.coalesce(cursors.c.retry_at, cursors.c.fetched_at, cursors.c.claimed_until)
    connection.execute(cursors.delete().where(cursors.c.next_poll_at.is_(None), last_tried < before))


def count_unavailable(connection: sa.Connection, source: str, since: datetime) -> int:
    """The source's accounts that have lately been tried and did not answer."""
    query = sa.select(sa.func.count()).select_from(cursors).filter_by(source=source, problem="unavailable")
    return connection.execute(query.where(cursors.c.retry_at > since)).scalar_one()


def problem_counts(connection: sa.Connection) -> list[tuple[str, str, int, datetime | None]]:
    """Per source and problem (empty for none): how many accounts, and the latest success."""
    columns = (cursors.c.source, cursors.c.problem)
    query = sa.select(*columns, sa.func.count(), sa.func.max(cursors.c.fetched_at)).group_by(*columns)
    return list(connection.execute(query.order_by(*columns)))
