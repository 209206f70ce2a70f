"""Which accounts the subscribers' profiles need to have read."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from storage.content.cursors import cursors, is_due
from storage.people.interests import friends
from storage.people.subscribers import subscribers
from storage.people.ties import ties

_READING = subscribers.c.status.in_(("joining", "active"))


def needed_by(connection: sa.Connection, subscriber_ids: Sequence[int]) -> dict[str, bool]:
    """The accounts that feed these profiles, paused ones apart, and whether each is a subscriber's own."""
    reading = sa.select(subscribers.c.id).where(subscribers.c.id.in_(subscriber_ids), _READING)
    ranked = sa.select(friends.c.account, sa.false()).where(friends.c.subscriber_id.in_(reading))
    tied = sa.select(ties.c.account, ties.c.role == "own").where(
        ties.c.subscriber_id.in_(reading), ties.c.role.in_(("own", "chosen"))
    )
    # Sorted, so that "own" overwrites.
    return dict(sorted((key, bool(own)) for key, own in connection.execute(sa.union(ranked, tied))))


def _needs() -> list[sa.Select[tuple[int, str]]]:
    """Pairs of a subscriber who is not paused and an account that feeds their profile."""
    ranked = sa.select(friends.c.subscriber_id, friends.c.account)
    tied = sa.select(ties.c.subscriber_id, ties.c.account).where(ties.c.role.in_(("own", "chosen")))
    return [
        one.join(subscribers, subscribers.c.id == one.selected_columns.subscriber_id).where(_READING)
        for one in (ranked, tied)
    ]


def _is_needed() -> sa.ColumnElement[bool]:
    return sa.or_(*(one.where(one.selected_columns.account == cursors.c.account).exists() for one in _needs()))


def is_needed_by(subscriber_id: int) -> sa.ColumnElement[bool]:
    theirs = (one.with_only_columns(one.selected_columns.account) for one in _needs())
    return cursors.c.account.in_(sa.union(*(one.where(subscribers.c.id == subscriber_id) for one in theirs)))


def unneeded_or(keys: Sequence[str]) -> sa.ColumnElement[bool]:
    return cursors.c.account.in_(keys) | ~_is_needed()


def still_needed(connection: sa.Connection, keys: Sequence[str]) -> set[str]:
    """Those of the accounts that feed any profile that is not paused."""
    return set(connection.scalars(sa.select(cursors.c.account).where(cursors.c.account.in_(keys), _is_needed())))


def with_polls_due(
    connection: sa.Connection, sources: Sequence[str], now: datetime, but: sa.Select[tuple[int]], limit: int
) -> list[int]:
    """The subscribers who need an account that is due for a poll, the longest wait first."""
    joined = (one.join(cursors, cursors.c.account == one.selected_columns.account) for one in _needs())
    due = sa.union_all(
        *(one.add_columns(cursors.c.next_poll_at).where(is_due(sources, now)) for one in joined)
    ).subquery()
    query = sa.select(due.c.subscriber_id).where(due.c.subscriber_id.not_in(but)).group_by(due.c.subscriber_id)
    return list(connection.scalars(query.order_by(sa.func.min(due.c.next_poll_at), due.c.subscriber_id).limit(limit)))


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
