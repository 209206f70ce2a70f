"""Keeps a background process from crowding replies out of SQLite's one write lock."""

import time
from threading import Lock
from typing import Any

import sqlalchemy as sa

LONGEST_PAUSE_SECONDS = 0.05
TURN_WAITED_FOR_SECONDS = 5
"""After that a writer goes ahead, and SQLite's own lock decides."""


def yield_to_others(database: sa.Engine) -> None:
    """Its threads write one at a time, and after each transaction leave the lock free for as long as they held it.

    SQLite has no queue: a waiting writer sleeps and looks again, and would lose to a dozen busy threads every time.
    """
    if database.dialect.name != "sqlite":
        return
    turn = Lock()

    @sa.event.listens_for(database, "before_cursor_execute")
    def take_turn(connection: sa.Connection, _cursor: Any, statement: str, *_rest: Any) -> None:
        is_write = statement.startswith(("INSERT", "UPDATE", "DELETE"))
        if is_write and "turn" not in connection.info:
            connection.info["turn"] = time.monotonic() if turn.acquire(timeout=TURN_WAITED_FOR_SECONDS) else None

    @sa.event.listens_for(database, "checkin")
    def end_turn(_connection: Any, record: Any) -> None:
        if (began := record.info.pop("turn", None)) is not None:
            time.sleep(min(time.monotonic() - began, LONGEST_PAUSE_SECONDS))
            turn.release()
