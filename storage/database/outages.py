"""Tells a database that is down, full or busy from a statement that can never succeed."""

import sqlite3

import sqlalchemy as sa

# Postgres's class for a statement past one of its limits, such as a value too long for an index.
_PAST_A_LIMIT = "54"


def is_outage(error: BaseException) -> bool:
    """Whether the same work can be expected to succeed later."""
    if isinstance(error, sa.exc.OperationalError):
        if isinstance(error.orig, sqlite3.Error):
            return error.orig.sqlite_errorcode != sqlite3.SQLITE_ERROR
        return not (getattr(error.orig, "sqlstate", None) or "").startswith(_PAST_A_LIMIT)
    lost = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
    return lost or isinstance(error, sa.exc.TimeoutError)


def is_answering(database: sa.Engine) -> bool:
    try:
        with database.connect() as connection:
            return bool(connection.scalar(sa.select(1)))
    except sa.exc.SQLAlchemyError:
        return False
