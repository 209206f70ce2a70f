"""The lock that makes one process the leader. The database frees it the moment that its holder dies."""

from pathlib import Path
from threading import Lock

import sqlalchemy as sa

from storage.database.connection import keep_private

_LEADER_LOCK = 0x71756173
# With these, each side notices within half a minute that the other's machine has gone, and the holder first.
_SERVER_KEEPALIVE = {"tcp_keepalives_idle": 15, "tcp_keepalives_interval": 5, "tcp_keepalives_count": 3}
_CLIENT_TIMEOUTS = {"connect_timeout": 10, "tcp_user_timeout": 10_000}


class LeaderLock:
    def __init__(self, database: sa.Engine) -> None:
        self._sqlite = database.dialect.name == "sqlite"
        # A transaction on the main SQLite file would stop every writer, so the lock is on an empty one beside it.
        url = (
            database.url.set(database=f"{Path(database.url.database or '').resolve()}-leader")
            if self._sqlite
            else database.url
        )
        arguments = {"timeout": 0, "check_same_thread": False} if self._sqlite else _CLIENT_TIMEOUTS
        self._engine = sa.create_engine(
            url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT", connect_args=arguments
        )
        if self._sqlite:
            keep_private(Path(url.database or ""))
        self._connection: sa.Connection | None = None
        self._holding = False
        self._turn = Lock()

    def acquire(self) -> bool:
        """False, at once, if another process has it or the database is down."""
        with self._turn:
            try:
                self._connection = self._connection or self._engine.connect()
                self._holding = self._take(self._connection)
            except sa.exc.DBAPIError:
                self._close()
            return self._holding

    def _take(self, connection: sa.Connection) -> bool:
        if self._sqlite:
            connection.exec_driver_sql("PRAGMA journal_mode = MEMORY")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return True
        for name, value in _SERVER_KEEPALIVE.items():
            connection.exec_driver_sql(f"SET {name} = {value}")
        return bool(connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_LEADER_LOCK))))

    def held(self) -> bool:
        """Asks the database, since a restart of Postgres frees the lock without a word."""
        with self._turn:
            try:
                if self._holding and self._connection and not self._sqlite:
                    self._connection.exec_driver_sql("SELECT 1")
            except sa.exc.DBAPIError:
                self._close()
            return self._holding

    def release(self) -> None:
        with self._turn:
            self._close()

    def _close(self) -> None:
        if self._connection:
            self._connection.invalidate()
            self._connection.close()
        self._connection, self._holding = None, False
