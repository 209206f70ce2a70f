"""APScheduler asks each job what is due, and runs the units. This decides whose turn it is, here or on a worker."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from threading import Lock

import sqlalchemy as sa
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler

from bot import alerts
from bot.jobs.job import Job, Unit, alert_key
from bot.runtime import metrics
from bot.runtime.app import RuntimeApp
from bot.runtime.loop import Loop, log, log_failure
from bot.runtime.worker_queue import WorkerQueue
from storage.database.outages import is_outage

LONGEST_BACKOFF_SECONDS = 900
FAILURES_BEFORE_ALERT = 4
# A unit that returns at once this often, and is still due, is getting nowhere.
QUICK_SECONDS, QUICK_REPEATS = 0.05, 20
LOOK_SECONDS, WORKER_LOOK_SECONDS = 1, 0.25


def run_and_log(unit: Unit, run: Callable[[Unit], None]) -> bool:
    """Returns whether it succeeded."""
    began, outcome = time.monotonic(), "done"
    try:
        run(unit)
    except Exception as error:
        log_failure("job_failed", error, **unit._asdict())
        outcome = "failed"
    seconds = time.monotonic() - began
    metrics.UNIT_SECONDS.labels(unit.job, outcome).observe(seconds)
    log.debug("job_ran", **unit._asdict(), seconds=round(seconds, 3))
    return outcome == "done"


@dataclass
class _History:
    """Of a unit that was still due after it ran."""

    failures: int = 0
    quick_runs: int = 0
    resting: bool = False


@dataclass
class _Backlog:
    job: Job
    keys: deque[str] = field(default_factory=deque)
    should_ask: bool = True
    """It is asked once its keys have run out."""
    history: dict[str, _History] = field(default_factory=dict)
    is_reported: bool = False
    seconds: float = 0
    """That its units have run for. A job with nothing to do saves none up."""


class Scheduler(Loop):
    """Runs up to `slots` units of its jobs at once, and never one twice at once."""

    def __init__(
        self,
        app: RuntimeApp,
        name: str,
        jobs: Sequence[Job],
        slots: int,
        run: Callable[[Unit], None],
        on_finished: Callable[[], None] = lambda: None,
        workers: WorkerQueue | None = None,
    ) -> None:
        super().__init__(name)
        self._app, self._slots, self._run_unit, self._on_finished, self._workers = app, slots, run, on_finished, workers
        self._backlogs = {job.name: _Backlog(job) for job in jobs}
        self._running: set[Unit] = set()
        self._on_workers: set[Unit] = set()
        self._state = Lock()
        self._last_look = datetime.now(UTC)
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(1), "units": ThreadPoolExecutor(slots)},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
            timezone=UTC,
        )
        for job in jobs:
            self._scheduler.add_job(
                self._ask_now, "interval", [job.name], id=job.name, seconds=job.every.total_seconds()
            )

    def start(self) -> None:
        self._scheduler.start()
        super().start()

    def ask_all(self) -> None:
        """Something has changed, so no job waits for its interval."""
        for backlog in self._backlogs.values():
            backlog.should_ask = True
        self.wake()

    def step(self) -> float:
        with self._state:
            # APScheduler follows the wall clock, and would stall for as long as that was put back.
            last_look, self._last_look = self._last_look, datetime.now(UTC)
            for timer in self._scheduler.get_jobs() if self._last_look < last_look else ():
                with suppress(JobLookupError):
                    timer.modify(next_run_time=self._last_look)
            self._hand_out()
        return WORKER_LOOK_SECONDS if self._on_workers else LOOK_SECONDS

    def finish(self) -> None:
        # Whoever takes the lock after this sees that it is stopping, and adds no job.
        with self._state:
            self._scheduler.pause()
        self._scheduler.shutdown()

    def _ask_now(self, job: str, rested: _History | None = None) -> None:
        with self._state:
            if rested:
                rested.resting = False
            self._backlogs[job].should_ask = True
            # The loop meets the same error, reports it and backs off.
            with suppress(Exception):
                if not self.failures:
                    self._hand_out()

    def _hand_out(self) -> None:
        if self.stopping.is_set():
            return
        room_on_workers = self._hear_from_workers(self._workers) if self._workers else 0
        for backlog in self._backlogs.values():
            if backlog.should_ask and not backlog.keys:
                self._ask(backlog)
        for unit in self._take(self._slots - len(self._running)):
            self._running.add(unit)
            self._scheduler.add_job(self._run, args=[unit], executor="units")
        if self._workers and (surplus := self._take(room_on_workers)):
            self._on_workers.update(surplus)
            self._workers.offer(surplus)
            self.wake()

    def _hear_from_workers(self, workers: WorkerQueue) -> int:
        state = workers.look()
        for unit in (self._on_workers | state.failed) - state.units:
            if unit.job in self._backlogs:
                self._note_outcome(unit, unit not in state.failed, QUICK_SECONDS)
        self._on_workers = state.units
        return state.room

    def _ask(self, backlog: _Backlog) -> None:
        job, backlog.should_ask = backlog.job, False
        try:
            due = dict.fromkeys(job.due(self._app))
        except Exception as error:
            if is_outage(error):
                backlog.should_ask = True
                raise
            log_failure("job_not_asked", error, job=job.name)
            self._scheduler.modify_job(job.name, next_run_time=datetime.now(UTC) + timedelta(seconds=30))
            self._alert(job.name)
            return
        backlog.history = {key: history for key, history in backlog.history.items() if key in due}
        self._clear_alert(backlog)
        resting = {Unit(job.name, key) for key, history in backlog.history.items() if history.resting}
        taken = self._running | self._on_workers | resting
        backlog.keys = deque(key for key in due if Unit(job.name, key) not in taken)

    def _take(self, count: int) -> list[Unit]:
        """The job with the fewest units under way goes next, or else the one that has had the least time."""
        taken: list[Unit] = []
        under_way = Counter(unit.job for unit in self._running | self._on_workers)
        while len(taken) < count and (waiting := [one for one in self._backlogs.values() if one.keys]):
            backlog = min(waiting, key=lambda one: (under_way[one.job.name], one.seconds))
            taken.append(Unit(backlog.job.name, backlog.keys.popleft()))
            under_way[backlog.job.name] += 1
        return taken

    def _count_time(self, backlog: _Backlog, seconds: float) -> None:
        for other in self._backlogs.values():
            if not other.keys:
                other.seconds = max(other.seconds, backlog.seconds)
        backlog.seconds += seconds

    def _run(self, unit: Unit) -> None:
        began = time.monotonic()
        succeeded = run_and_log(unit, self._run_unit)
        seconds = time.monotonic() - began
        self._on_finished()
        with self._state:
            self._running.remove(unit)
            self._count_time(self._backlogs[unit.job], seconds)
            if not self.stopping.is_set():
                self._note_outcome(unit, succeeded, seconds)
        self.wake()

    def _note_outcome(self, unit: Unit, succeeded: bool, seconds: float) -> None:
        backlog = self._backlogs[unit.job]
        backlog.should_ask = True
        history = backlog.history.setdefault(unit.key, _History())
        history.failures = 0 if succeeded else history.failures + 1
        history.quick_runs = history.quick_runs + 1 if seconds < QUICK_SECONDS else 0
        history.resting = history.failures > 0 or history.quick_runs >= QUICK_REPEATS
        if history.resting:
            rest = timedelta(seconds=min(2 ** max(history.failures - 1, 0), LONGEST_BACKOFF_SECONDS))
            self._scheduler.add_job(self._ask_now, args=[unit.job, history], run_date=datetime.now(UTC) + rest)
        if history.failures >= FAILURES_BEFORE_ALERT:
            self._alert(unit.job)

    def _alert(self, job: str) -> None:
        text = f"The {job} job keeps failing and is being retried; the log says why."
        with suppress(sa.exc.DBAPIError):
            alerts.failure(self._app, alert_key(job), text)
            self._backlogs[job].is_reported = True

    def _clear_alert(self, backlog: _Backlog) -> None:
        if backlog.is_reported and not any(history.failures for history in backlog.history.values()):
            alerts.clear(self._app, alert_key(backlog.job.name))
            backlog.is_reported = False
