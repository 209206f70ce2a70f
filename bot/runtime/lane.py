"""Asks a group of jobs what is due and runs the units, here or on workers, never one twice at once."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread

import sqlalchemy as sa

from bot import alerts
from bot.jobs.job import Job
from bot.runtime import metrics
from bot.runtime.app import RuntimeApp
from bot.runtime.child import Child, UnitFailed
from bot.runtime.loop import Loop, log, log_failure
from bot.runtime.queue import Unit, WorkerQueue
from storage.database.outages import is_outage

LONGEST_BACKOFF_SECONDS = 900
FAILURES_BEFORE_ALERT = 4
# A unit that returns at once this often, and is still due, is getting nowhere.
QUICK_SECONDS, QUICK_REPEATS = 0.05, 20
# The tick follows the wall clock, and stalls when that is put back.
WITHOUT_TICK_SECONDS = 2
WORKER_LOOK_SECONDS = 0.25


@dataclass
class _History:
    """Of a unit that was still due after it ran."""

    failures: int = 0
    quick_runs: int = 0
    not_before: float = 0.0


@dataclass
class _Backlog:
    job: Job
    keys: deque[str] = field(default_factory=deque)
    ask_at: float = 0.0
    history: dict[str, _History] = field(default_factory=dict)


class Lane(Loop):
    def __init__(
        self,
        app: RuntimeApp,
        name: str,
        jobs: Sequence[Job],
        slots: int,
        on_finished: Callable[[], None] = lambda: None,
        child: Child | None = None,
        queue: WorkerQueue | None = None,
    ) -> None:
        super().__init__(name)
        self._app, self._slots, self._on_finished, self._child, self._queue = app, slots, on_finished, child, queue
        self._backlogs = {job.name: _Backlog(job) for job in jobs}
        self._turns = deque(self._backlogs.values())
        self._running: dict[Unit, Thread] = {}
        self._remote: set[Unit] = set()
        self._finished: SimpleQueue[tuple[Unit, bool, float]] = SimpleQueue()
        self._poked = False

    def poke(self) -> None:
        """Something has changed: ask every job now, whatever its interval."""
        self._poked = True
        self.wake()

    def step(self) -> float:
        while not self._finished.empty():
            unit, succeeded, seconds = self._finished.get()
            del self._running[unit]
            self._settle(unit, succeeded, seconds)
        room = self._hear_from_workers()
        poked, self._poked = self._poked, False
        for backlog in self._backlogs.values():
            if not backlog.keys and (poked or backlog.ask_at <= time.monotonic()):
                self._ask(backlog)
            elif poked:
                backlog.ask_at = 0
        for unit in self._take(self._slots - len(self._running)):
            self._running[unit] = Thread(target=self._run, args=(unit,), name=unit.job, daemon=True)
            self._running[unit].start()
        if self._queue and (surplus := self._take(room)):
            self._remote.update(surplus)
            self._queue.offer(surplus)
        if self._child:
            self._child.tend()
        return WORKER_LOOK_SECONDS if self._remote else WITHOUT_TICK_SECONDS

    def finish(self) -> None:
        for thread in self._running.values():
            thread.join()

    def _hear_from_workers(self) -> int:
        """Returns how many more units they can take."""
        if not self._queue:
            return 0
        state = self._queue.look()
        for unit in (self._remote | state.failed) - state.units:
            if unit.job in self._backlogs:
                self._settle(unit, unit not in state.failed, QUICK_SECONDS)
        self._remote = state.units
        return state.room

    def _ask(self, backlog: _Backlog) -> None:
        job, now = backlog.job, time.monotonic()
        try:
            due = dict.fromkeys(job.due(self._app))
        except Exception as error:
            if is_outage(error):
                raise
            log_failure("job_not_asked", error, job=job.name)
            backlog.ask_at = now + 30
            self._alert(job.name)
            return
        backlog.history = {key: history for key, history in backlog.history.items() if key in due}
        resting = {key: history.not_before for key, history in backlog.history.items() if history.not_before > now}
        backlog.ask_at = min([now + job.every.total_seconds(), *resting.values()])
        busy = {unit.key for unit in (*self._running, *self._remote) if unit.job == job.name}
        backlog.keys = deque(key for key in due if key not in busy and key not in resting)

    def _take(self, count: int) -> list[Unit]:
        """Jobs take turns, so that a long backlog of one does not starve the others."""
        taken: list[Unit] = []
        while len(taken) < count and any(backlog.keys for backlog in self._turns):
            if (backlog := self._turns[0]).keys:
                taken.append(Unit(backlog.job.name, backlog.keys.popleft()))
            self._turns.rotate(-1)
        return taken

    def _run(self, unit: Unit) -> None:
        began, succeeded = time.monotonic(), False
        try:
            if self._child:
                self._child.run(unit)
            else:
                self._backlogs[unit.job].job.run(self._app, unit.key)
            succeeded = True
        except UnitFailed as error:
            if not self.stopping.is_set():
                log.warning("job_failed", job=unit.job, key=unit.key, cause=str(error))
        except Exception as error:
            log_failure("job_failed", error, job=unit.job, key=unit.key)
        finally:
            seconds = time.monotonic() - began
            metrics.count_unit(*unit, succeeded, seconds)
            self._finished.put((unit, succeeded, seconds))
            self.wake()
            self._on_finished()

    def _settle(self, unit: Unit, succeeded: bool, seconds: float) -> None:
        backlog = self._backlogs[unit.job]
        backlog.ask_at = 0
        history = backlog.history.setdefault(unit.key, _History())
        history.failures = 0 if succeeded else history.failures + 1
        history.quick_runs = history.quick_runs + 1 if seconds < QUICK_SECONDS else 0
        if history.failures:
            history.not_before = time.monotonic() + min(2 ** (history.failures - 1), LONGEST_BACKOFF_SECONDS)
        elif history.quick_runs >= QUICK_REPEATS:
            history.not_before = time.monotonic() + 1
        if history.failures == FAILURES_BEFORE_ALERT:
            self._alert(unit.job)

    def _alert(self, job: str) -> None:
        text = f"The {job} job keeps failing and is being retried; the log says why."
        with suppress(sa.exc.DBAPIError):
            alerts.alert(self._app, f"job:{job}:{self._app.now().date()}", text)
