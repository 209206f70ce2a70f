"""Accounts by permanent key, with the handle and name last seen."""

from collections.abc import Iterable
from itertools import filterfalse
from typing import Any

import sqlalchemy as sa

from engine.gate import bounded_account, feed_address
from engine.posts import Account, local_id, source_of
from engine.provenance import as_hearsay, is_central
from storage.database.schema import Text, chunks, insert, insert_new, metadata

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("key", Text, primary_key=True),
    sa.Column("handle", Text, nullable=False),
    sa.Column("lower_handle", Text, nullable=False, index=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("url", Text, nullable=False),
    # Known only from an upload or another server, which anyone can forge, so the row says no more than its key does.
    sa.Column("claimed", sa.Boolean, nullable=False, default=False),
)
_NAMES = ("handle", "lower_handle", "name", "url")


def _rows(seen: Iterable[Account]) -> list[dict[str, Any]]:
    """Every row is made here, so every account passes the gate."""
    nameless_first = sorted(seen, key=lambda one: bool(one.handle or one.name))
    # Key order keeps two writers from deadlocking on Postgres.
    latest = sorted({account.key: account for account in map(bounded_account, nameless_first)}.items())
    return [
        {"key": key, "handle": one.handle, "lower_handle": one.handle.lower(), "name": one.name, "url": one.url}
        for key, one in latest
    ]


def _put(
    connection: sa.Connection, seen: Iterable[Account], where: sa.ColumnElement[bool], *, claimed: bool = False
) -> None:
    """Add the accounts, or replace those stored that match."""
    if rows := [{**row, "claimed": claimed} for row in _rows(seen)]:
        statement = insert(connection, accounts)
        changes = {name: statement.excluded[name] for name in (*_NAMES, "claimed")}
        connection.execute(statement.on_conflict_do_update(index_elements=["key"], set_=changes, where=where), rows)


def _is_federated(account: Account) -> bool:
    """Whether any server can name it. A feed names no account but itself."""
    return not is_central(account.key) and source_of(account.key) != "feed"


def save(connection: sa.Connection, seen: Iterable[Account]) -> None:
    """Record accounts as their own server gives them now. An empty field keeps what a central source said before."""
    seen = list(seen)
    _put(connection, filter(_is_federated, seen), sa.true())
    if rows := _rows(seen := [account for account in seen if not _is_federated(account)]):
        add_unknown(connection, seen)
        statement = insert(connection, accounts)
        changes = {
            name: sa.func.coalesce(sa.func.nullif(statement.excluded[name], ""), accounts.c[name]) for name in _NAMES
        }
        connection.execute(statement.on_conflict_do_update(index_elements=["key"], set_=changes), rows)


def add_unknown(connection: sa.Connection, seen: Iterable[Account]) -> None:
    """Record accounts from second-hand or old evidence, which must neither undo a rename nor forge a name."""
    seen = list(seen)
    _put(connection, map(as_hearsay, filter(_is_federated, seen)), accounts.c.claimed, claimed=True)
    new = insert(connection, accounts).excluded
    is_unnamed = accounts.c.claimed | ((accounts.c.handle == "") & (accounts.c.name == ""))
    _put(connection, filterfalse(_is_federated, seen), is_unnamed & ((new.handle != "") | (new.name != "")))


def add_claimed(connection: sa.Connection, uploaded: Iterable[Account]) -> None:
    """Record the keys alone: all subscribers share these rows."""
    uploaded = list(map(bounded_account, uploaded))
    # A feed with a shortened key can be read only at its `url`, which that key proves.
    moved = (one for one in uploaded if source_of(one.key) == "feed" and feed_address(one) != local_id(one.key))
    insert_new(connection, accounts, _rows(Account(one.key, "", url=one.url) for one in moved))
    nameless = _rows(Account(one.key, "") for one in uploaded)
    insert_new(connection, accounts, [{**row, "claimed": True} for row in nameless])


def _matching(
    connection: sa.Connection, column: sa.Column[str], values: Iterable[str], *conditions: sa.ColumnElement[bool]
) -> list[Account]:
    query = sa.select(accounts.c.key, accounts.c.handle, accounts.c.name, accounts.c.url).where(*conditions)
    return [Account(*row) for chunk in chunks(values) for row in connection.execute(query.where(column.in_(chunk)))]


def by_keys(connection: sa.Connection, keys: Iterable[str], *, trusted: bool = False) -> dict[str, Account]:
    """With `trusted`, only those that their own source has named: for whatever reaches a post or a card."""
    conditions = [~accounts.c.claimed] * trusted
    return {account.key: account for account in _matching(connection, accounts.c.key, set(keys), *conditions)}


def by_handles(connection: sa.Connection, handles: Iterable[str]) -> list[Account]:
    """Every account, on any source, that is known to have one of these handles in any letter case."""
    lowered = {handle.lower() for handle in handles}
    is_in_key = (accounts.c.key == "mastodon:" + accounts.c.lower_handle) & (accounts.c.name == "")
    return _matching(connection, accounts.c.lower_handle, lowered, ~accounts.c.claimed | is_in_key)
