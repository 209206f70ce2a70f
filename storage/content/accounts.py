"""Accounts by permanent key, with the handle and name last seen."""

from collections.abc import Iterable

import sqlalchemy as sa

from engine.posts import Account
from storage.database.schema import Text, chunks, insert, insert_new, metadata

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("key", Text, primary_key=True),
    sa.Column("handle", Text, nullable=False),
    sa.Column("lower_handle", Text, nullable=False, index=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("url", Text, nullable=False),
    # Named only by an upload, which anyone can forge. The first word from a source replaces it.
    sa.Column("claimed", sa.Boolean, nullable=False, default=False),
)
_NAMES = ("handle", "lower_handle", "name", "url")


def _rows(seen: Iterable[Account]) -> list[dict[str, str]]:
    # Key order keeps two writers from deadlocking on Postgres.
    latest = sorted({account.key: account for account in seen}.items())
    return [
        {"key": key, "handle": one.handle, "lower_handle": one.handle.lower(), "name": one.name, "url": one.url}
        for key, one in latest
    ]


def save(connection: sa.Connection, seen: Iterable[Account]) -> None:
    """Record accounts as their source gives them now. An empty field keeps what was known."""
    if rows := _rows(seen := list(seen)):
        add_unknown(connection, seen)
        statement = insert(connection, accounts)
        changes = {
            name: sa.func.coalesce(sa.func.nullif(statement.excluded[name], ""), accounts.c[name]) for name in _NAMES
        }
        connection.execute(statement.on_conflict_do_update(index_elements=["key"], set_=changes), rows)


def add_unknown(connection: sa.Connection, seen: Iterable[Account]) -> None:
    """Record accounts from second-hand or old evidence, which must not undo a rename."""
    if rows := _rows(seen):
        statement = insert(connection, accounts)
        new = statement.excluded
        changes = {name: new[name] for name in (*_NAMES, "claimed")}
        replaces = accounts.c.claimed & ((new.handle != "") | (new.name != ""))
        connection.execute(statement.on_conflict_do_update(index_elements=["key"], set_=changes, where=replaces), rows)


def add_claimed(connection: sa.Connection, uploaded: Iterable[Account]) -> None:
    insert_new(connection, accounts, [{**row, "claimed": True} for row in _rows(uploaded)])


def _matching(connection: sa.Connection, column: sa.Column[str], values: Iterable[str], trusted: bool) -> list[Account]:
    query = sa.select(accounts.c.key, accounts.c.handle, accounts.c.name, accounts.c.url)
    query = query.where(~accounts.c.claimed) if trusted else query
    return [Account(*row) for chunk in chunks(values) for row in connection.execute(query.where(column.in_(chunk)))]


def by_keys(connection: sa.Connection, keys: Iterable[str], *, trusted: bool = False) -> dict[str, Account]:
    """With `trusted`, only those that a source has named: for whatever reaches a post or a card."""
    return {account.key: account for account in _matching(connection, accounts.c.key, set(keys), trusted)}


def by_handles(connection: sa.Connection, handles: Iterable[str]) -> list[Account]:
    """Every account, on any source, that is known to have one of these handles in any letter case."""
    return _matching(connection, accounts.c.lower_handle, {handle.lower() for handle in handles}, trusted=True)
