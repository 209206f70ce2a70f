"""Sees to it that what was deleted leaves the disk as well."""

import time
from math import inf

import sqlalchemy as sa

from bot import alerts
from bot.runtime.app import RuntimeApp
from bot.runtime.loop import Loop, log_failure
from storage.database import wiping
from storage.people.erasure import forget_stray_feeds, not_erased

EVERY_SECONDS = 5
RETRY_SECONDS = 1
PROMISED_SECONDS = 30
WATCH_SECONDS = 600
"""A fetch that began before an erasure may store a feed until this long after it."""
REST = 10
"""Times as long as a rewrite took, so that joining and deleting over and over cannot keep writers waiting."""
_ALERT = "wiping"


class Wiper(Loop):
    def __init__(self, app: RuntimeApp) -> None:
        super().__init__("wipe")
        self._app = app
        self._rewrite_from = self._watch_until = -inf
        self._due_by: float | None = None
        self._is_late = False
        self._known: set[int] = set()

    def step(self) -> float:
        app, now = self._app, time.monotonic()
        with app.db.begin() as connection:
            known, self._known = self._known, not_erased(connection)
            if known - self._known:
                self._watch_until = now + WATCH_SECONDS
            if now < self._watch_until:
                forget_stray_feeds(connection, app.general_feeds)
            is_waiting = wiping.erasures_waiting(connection)
        if is_waiting and self._due_by is None:
            # One round later, the farewell has left the outbox too.
            self._due_by = now + PROMISED_SECONDS
            return EVERY_SECONDS
        if self._due_by and now > self._due_by and not self._is_late:
            self._is_late = True
            text = (
                f"A deleted profile is still in SQLite's files after {PROMISED_SECONDS} seconds. It goes as soon as"
                " no backup or other program holds a transaction open, and the disk has room for two more copies."
            )
            alerts.alert(app, _ALERT, text)
        if is_waiting and now >= self._rewrite_from:
            try:
                is_waiting = not wiping.rewrite(app.db)
            finally:
                self._rewrite_from = now + REST * (time.monotonic() - now)
        if not wiping.empty_log(app.db) or is_waiting:
            return RETRY_SECONDS if self._due_by else EVERY_SECONDS
        if self._due_by:
            alerts.clear(app, _ALERT)
        self._due_by, self._is_late = None, False
        return EVERY_SECONDS

    def finish(self) -> None:
        """A bot that is stopped for good has no next start to do it at."""
        try:
            if wiping.rewrite(self._app.db):
                wiping.empty_log(self._app.db)
        except sa.exc.DBAPIError as error:
            log_failure("wiping_failed", error)
