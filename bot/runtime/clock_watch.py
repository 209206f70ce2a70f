"""Follows the clock, and when it is put back, brings back all that was scheduled by it."""

import time
from datetime import timedelta

from bot import alerts, schedule
from bot.app import App
from bot.jobs import clock
from bot.runtime.loop import Loop
from storage.database import clock as stored
from storage.people import subscribers

NOTED_EVERY = timedelta(minutes=1)
# A weekly digest, after one that is skipped, is nearer than this.
FURTHEST_DIGEST = timedelta(days=16)
# A unit that read the wrong time may store it until the unit is given up.
REPAIRS_AGAIN_SECONDS = (10, 120, 1000)


def follow_clock(app: App) -> timedelta | None:
    """Returns how far the clock was put back, if that needed a repair."""
    now = app.now()
    with app.db.connect() as connection:
        last, furthest = stored.last_reading(connection), stored.furthest_digest_at(connection)
    back_by = last.seen_at - now if last else timedelta()
    # A short jump may fall between two looks, and an earlier release kept no watch.
    if back_by <= clock.SLACK and furthest and furthest - now > FURTHEST_DIGEST:
        back_by = furthest - now
    reading = clock.advanced(last, now)
    if back_by > clock.SLACK:
        repair(app, back_by)
        text = (
            f"The clock was put back by about {back_by / timedelta(days=1):,.1f} days. Digests go on from the new time."
        )
        alerts.alert(app, f"clock:{now.date()}", text)
    if not last or back_by > clock.SLACK or abs(back_by) >= NOTED_EVERY:
        with app.db.begin() as connection:
            stored.save(connection, reading)
    return back_by if back_by > clock.SLACK else None


def repair(app: App, back_by: timedelta) -> None:
    """History is changed only when the clock returns from a jump. Otherwise the new time may be the wrong one."""
    now = app.now()
    # A stored time is the wrong clock's if it is nearer to that.
    after = now + back_by / 2
    with app.db.begin() as connection:
        reading = clock.advanced(stored.last_reading(connection), now)
        if has_come_back := clock.has_come_back(connection, reading):
            stored.undo_jump(connection, after, now, back_by)
        stored.pull_back(connection, after, now, history_too=has_come_back)
        since = min(reading.jumped_from or now, now) if has_come_back else now
        for one in subscribers.everyone(connection):
            if one.next_digest_at and one.next_digest_at > after:
                subscribers.change(connection, one.id, next_digest_at=schedule.next_digest_at(one, since))


class ClockWatch(Loop):
    def __init__(self, app: App) -> None:
        super().__init__("clock")
        self._app = app
        self._repairs: list[tuple[float, timedelta]] = []

    def step(self) -> float:
        if back_by := follow_clock(self._app):
            self._repairs = [(time.monotonic() + seconds, back_by) for seconds in REPAIRS_AGAIN_SECONDS]
        elif self._repairs and time.monotonic() >= self._repairs[0][0]:
            repair(self._app, self._repairs[0][1])
            del self._repairs[0]
        return 1
