"""How far each account has been read, and when to read it, its source or a subscriber's follows next."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from engine.posts import source_of
from storage.database.schema import Text, Time, chunks, insert_new, metadata, subscriber_column, upsert
from storage.people.interests import friends
from storage.people.subscribers import subscribers
from storage.people.ties import ties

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
    sa.Index(None, "source", "next_poll_at"),
)

source_holds = sa.Table(
    "source_holds",
    metadata,
    sa.Column("source", Text, primary_key=True),
    sa.Column("problem", Text, nullable=False),
    sa.Column("detail", Text, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("since", Time, nullable=False),
    sa.Column("retry_at", Time, nullable=False),
)

collections = sa.Table(
    "collections",
    metadata,
    subscriber_column(primary_key=True),
    # The time of the digest for which posts were last collected.
    sa.Column("prepared_for", Time),
    sa.Column("next_follows_at", Time),
    # When X was last read for a digest.
    sa.Column("paid_at", Time),
)

# The newest message seen, for channels that cannot be asked for "those since".
channel_cursors = sa.Table(
    "channel_cursors",
    metadata,
    sa.Column("channel", Text, primary_key=True),
    sa.Column("cursor", Text, nullable=False),
)

Moment = Literal["prepared_for", "next_follows_at", "paid_at"]
_READING = subscribers.c.status.in_(("joining", "active"))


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


class Hold(Struct, frozen=True):
    """A whole source is failing, and is left alone until `retry_at`."""

    source: str
    problem: str
    detail: str
    failures: int
    since: datetime
    retry_at: datetime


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


def take_due(connection: sa.Connection, source: str, now: datetime, until: datetime, limit: int) -> list[str]:
    """The accounts most overdue for a poll. They are due again at `until`, should the caller die."""
    due = sa.select(cursors.c.account).where(cursors.c.source == source, cursors.c.next_poll_at <= now)
    if not (keys := list(connection.scalars(_unlocked(due.order_by(cursors.c.next_poll_at).limit(limit))))):
        return []
    taking = cursors.update().where(cursors.c.account.in_(keys), cursors.c.next_poll_at <= now)
    return list(connection.scalars(taking.values(next_poll_at=until).returning(cursors.c.account)))


def count_due(connection: sa.Connection, source: str, now: datetime, at_most: int) -> int:
    due = sa.select(cursors.c.account).where(cursors.c.source == source, cursors.c.next_poll_at <= now)
    return connection.execute(sa.select(sa.func.count()).select_from(due.limit(at_most).subquery())).scalar_one()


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


def needed_by(connection: sa.Connection, subscriber_ids: Sequence[int]) -> dict[str, bool]:
    """The accounts that feed these profiles, paused ones apart, and whether each is a subscriber's own."""
    reading = sa.select(subscribers.c.id).where(subscribers.c.id.in_(subscriber_ids), _READING)
    ranked = sa.select(friends.c.account, sa.false()).where(friends.c.subscriber_id.in_(reading))
    tied = sa.select(ties.c.account, ties.c.role == "own").where(
        ties.c.subscriber_id.in_(reading), ties.c.role.in_(("own", "chosen"))
    )
    # Sorted, so that "own" overwrites.
    return dict(sorted((key, bool(own)) for key, own in connection.execute(sa.union(ranked, tied))))


def still_needed(connection: sa.Connection, keys: Sequence[str]) -> set[str]:
    """Those of the accounts that feed any profile that is not paused."""
    ranked = (
        sa.select(friends)
        .join(subscribers, subscribers.c.id == friends.c.subscriber_id)
        .where(friends.c.account == cursors.c.account, _READING)
    )
    tied = sa.select(ties).join(subscribers).where(ties.c.account == cursors.c.account, _READING)
    needed = sa.or_(ranked.exists(), tied.where(ties.c.role.in_(("own", "chosen"))).exists())
    return set(connection.scalars(sa.select(cursors.c.account).where(cursors.c.account.in_(keys), needed)))


def follows_in_turn(
    connection: sa.Connection, subscriber_ids: Sequence[int], sources: Sequence[str], before: datetime, each: int
) -> list[str]:
    """Of each subscriber's follows on these sources, those longest untried, and not since `before`."""
    tried = sa.func.coalesce(cursors.c.retry_at, cursors.c.fetched_at)
    dropped = ties.alias()
    turn = sa.func.row_number().over(partition_by=ties.c.subscriber_id, order_by=(tried.nulls_first(), ties.c.account))
    waiting = (
        sa.select(ties.c.account, turn.label("turn"))
        .join(subscribers)
        .outerjoin(cursors, cursors.c.account == ties.c.account)
        .where(ties.c.subscriber_id.in_(subscriber_ids), ties.c.role == "follows", _READING)
        .where(sa.or_(*(ties.c.account.startswith(f"{source}:") for source in sources)))
        .where(sa.or_(tried.is_(None), tried < before))
        .where(~sa.exists().where(friends.c.subscriber_id == ties.c.subscriber_id, friends.c.account == ties.c.account))
        .where(
            ~sa.exists().where(
                dropped.c.subscriber_id == ties.c.subscriber_id,
                dropped.c.role == "dropped",
                dropped.c.account == ties.c.account,
            )
        )
        .subquery()
    )
    return list(connection.scalars(sa.select(waiting.c.account).where(waiting.c.turn <= each).distinct()))


def readers_among(connection: sa.Connection, subscriber_ids: Sequence[int] | None = None) -> bool:
    """Whether any of these subscribers, or any at all, is not paused."""
    reading = sa.select(subscribers.c.id).where(_READING)
    if subscriber_ids is not None:
        reading = reading.where(subscribers.c.id.in_(subscriber_ids))
    return connection.scalar(reading.limit(1)) is not None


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


def note(connection: sa.Connection, column: Moment, times: dict[int, datetime]) -> None:
    """Set a time in `collections`, for those of the subscribers who have not left meanwhile."""
    present = sa.select(subscribers.c.id).where(subscribers.c.id.in_(times)).order_by(subscribers.c.id)
    rows = [
        {"subscriber_id": one, column: times[one]}
        for one in connection.scalars(present.with_for_update(read=True, key_share=True))
    ]
    upsert(connection, collections, rows)


def holds(connection: sa.Connection) -> dict[str, Hold]:
    return {row.source: Hold(*row) for row in connection.execute(sa.select(source_holds))}


def hold(connection: sa.Connection, held: Hold) -> None:
    upsert(connection, source_holds, [msgspec.structs.asdict(held)])


def release(connection: sa.Connection, source: str) -> None:
    connection.execute(source_holds.delete().where(source_holds.c.source == source))


def problem_counts(connection: sa.Connection) -> list[tuple[str, str, int, datetime | None]]:
    """Per source and problem (empty for none): how many accounts, and the latest success."""
    columns = (cursors.c.source, cursors.c.problem)
    query = sa.select(*columns, sa.func.count(), sa.func.max(cursors.c.fetched_at)).group_by(*columns)
    return list(connection.execute(query.order_by(*columns)))


def of_channel(connection: sa.Connection, channel: str) -> str | None:
    query: sa.Select[str] = sa.select(channel_cursors.c.cursor).filter_by(channel=channel)
    return connection.scalar(query)


def save_channel(connection: sa.Connection, channel: str, cursor: str) -> None:
    upsert(connection, channel_cursors, [{"channel": channel, "cursor": cursor}])
