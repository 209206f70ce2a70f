"""Tells a database that is down, full or busy from a statement that can never succeed."""

import sqlite3

import sqlalchemy as sa

# Postgres's class for a statement past one of its limits, such as a value too long for an index.
_PAST_A_LIMIT = "54"
_PING_SECONDS = 3


def is_outage(error: BaseException) -> bool:
    """Whether the same work can be expected to succeed later."""
    if isinstance(error, sa.exc.OperationalError):
        if isinstance(error.orig, sqlite3.Error):
            return error.orig.sqlite_errorcode != sqlite3.SQLITE_ERROR
        return not (getattr(error.orig, "sqlstate", None) or "").startswith(_PAST_A_LIMIT)
    lost = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
    return lost or isinstance(error, sa.exc.TimeoutError)


def is_down(database: sa.Engine) -> bool:
    """Whether a Postgres server cannot be reached or is starting. One that refuses the password is up."""
    if database.dialect.name != "postgresql":
        return False
    from psycopg import conninfo, pq

    _, arguments = database.dialect.create_connect_args(database.url)
    address = {name: value for name, value in arguments.items() if name != "context"}
    answer = pq.PGconn.ping(conninfo.make_conninfo(**{"connect_timeout": _PING_SECONDS, **address}).encode())
    return answer in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT)
