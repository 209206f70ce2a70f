"""Timelines that a process keeps for itself, in a nameless file, so that large ones take no memory."""

import sqlite3
import weakref
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple


class Entry(NamedTuple):
    id: str
    author: str
    at: datetime
    packed: bytes
    refers_to: list[str]


class SpilledTimelines:
    """Of entries with one id, the last counts. For one thread at a time."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        # SQLite deletes a database without a name when it is closed, or its process dies.
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE TABLE entries (id BLOB UNIQUE, author BLOB, at REAL, packed BLOB)")
        self._db.execute("CREATE TABLE referred (id BLOB PRIMARY KEY) WITHOUT ROWID")
        for one in entries:
            row = _raw(one.id), _raw(one.author), one.at.timestamp(), one.packed
            self._db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", row)
            self._db.executemany("REPLACE INTO referred VALUES (?)", [[_raw(key)] for key in one.refers_to])
        self._db.execute("CREATE INDEX by_author ON entries (author, at)")
        self._db.commit()

    def of(self, author: str) -> list[tuple[float, bytes]]:
        """Oldest first."""
        query = "SELECT at, packed FROM entries WHERE author = ? ORDER BY at, rowid"
        return self._db.execute(query, [_raw(author)]).fetchall()

    def knows(self, post_id: str) -> bool:
        query = "SELECT 1 FROM entries WHERE id = :id UNION ALL SELECT 1 FROM referred WHERE id = :id"
        return self._db.execute(query, {"id": _raw(post_id)}).fetchone() is not None


def _raw(key: str) -> bytes:
    return key.encode(errors="surrogatepass")
