"""The accounts on a subscriber's profile, and the part that each plays."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import sqlalchemy as sa

from engine.posts import Account
from storage.content import accounts
from storage.database.schema import Key, Text, chunks, insert_new, metadata, subscriber_column

# The subscriber's own; followed on its network; added with /follow; dropped with /unfollow.
Role = Literal["own", "follows", "chosen", "dropped"]

ties = sa.Table(
    "ties",
    metadata,
    subscriber_column(primary_key=True),
    sa.Column("role", Text, primary_key=True),
    sa.Column("account", Key, primary_key=True, index=True),
)


def add(
    connection: sa.Connection, subscriber_id: int, role: Role, tied: Iterable[Account], *, claimed: bool = False
) -> None:
    """`claimed` is for accounts whose names did not come straight from their source."""
    tied = list(tied)
    (accounts.add_claimed if claimed else accounts.add_unknown)(connection, tied)
    insert_new(connection, ties, [{"subscriber_id": subscriber_id, "role": role, "account": one.key} for one in tied])


def remove(connection: sa.Connection, subscriber_id: int, role: Role, keys: Iterable[str]) -> None:
    theirs = ties.delete().where(ties.c.subscriber_id == subscriber_id, ties.c.role == role)
    for chunk in chunks(keys):
        connection.execute(theirs.where(ties.c.account.in_(chunk)))


def of(connection: sa.Connection, subscriber_id: int) -> defaultdict[Role, set[str]]:
    """Account keys by role."""
    found: defaultdict[Role, set[str]] = defaultdict(set)
    query = sa.select(ties.c.role, ties.c.account).filter_by(subscriber_id=subscriber_id)
    for role, key in connection.execute(query).all():
        found[role].add(key)
    return found
