"""Hands units to workers through Procrastinate, a few at a time, and takes back those that they will not finish."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from bot.app import App
from bot.jobs.job import Executor, Unit
from bot.runtime.app import RuntimeApp
from storage.messaging import queue

if TYPE_CHECKING:
    import procrastinate

TASK = "run_unit"
DEAD_AFTER = timedelta(seconds=20)
# Enough that a worker never waits for the leader, and few enough that the leader can still share in the rest.
UNITS_PER_WORKER = 6
COUNT_EVERY_SECONDS = 1
"""A busy leader looks after every unit, and to count the workers takes two more queries."""


class QueueState(NamedTuple):
    units: set[Unit]
    failed: set[Unit]
    room: int


def pool_options(app: App, **connection: str) -> dict[str, Any]:
    address = app.db.url.set(drivername="postgresql").render_as_string(hide_password=False)
    connection["options"] = f"-c search_path={queue.SCHEMA}"
    return {"conninfo": address, "kwargs": connection, "min_size": 1, "max_size": 4}


def open_task_queue(app: App) -> "procrastinate.App":
    import procrastinate

    client = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(**pool_options(app)))
    return app.closing.enter_context(client.open())


class WorkerQueue:
    def __init__(self, app: RuntimeApp, executor: Executor) -> None:
        self._app, self._executor = app, executor
        self._workers, self._counted_at = 0, 0.0

    def look(self) -> QueueState:
        units, failed = set[Unit](), set[Unit]()
        if not self._workers or time.monotonic() - self._counted_at > COUNT_EVERY_SECONDS:
            with self._app.db.connect() as connection:
                if not queue.is_installed(connection):
                    return QueueState(units, failed, 0)
                self._workers, self._counted_at = queue.live_workers(connection, DEAD_AFTER), time.monotonic()
        manager, room = self._app.task_queue().job_manager, self._workers * UNITS_PER_WORKER
        for job in manager.list_jobs(queue=self._executor):
            assert job.id
            unit = Unit(str(job.task_kwargs["job"]), str(job.task_kwargs["key"]))
            if job.status == "failed" or not self._workers:
                # Procrastinate deletes only a job that waits. The delay keeps workers from it meanwhile.
                if job.status in ("failed", "doing"):
                    manager.retry_job_by_id(job.id, datetime.now(UTC) + DEAD_AFTER)
                manager.cancel_job_by_id(job.id, delete_job=True)
                failed.add(unit)
            else:
                units.add(unit)
                # One that waits to be tried again takes up no room.
                room -= job.status == "doing" or not job.attempts
        return QueueState(units, failed, room)

    def offer(self, units: Sequence[Unit]) -> None:
        task = self._app.task_queue().configure_task(TASK, queue=self._executor)
        task.batch_defer(*(unit._asdict() for unit in units))
