"""Hands units to workers through Procrastinate, a few at a time, and takes back those of dead workers."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from bot.app import App
from bot.jobs.job import Executor
from bot.runtime.app import RuntimeApp
from storage.messaging import queue

if TYPE_CHECKING:
    import procrastinate

TASK = "run_unit"
HEARTBEAT_SECONDS = 2
DEAD_AFTER = timedelta(seconds=20)
# Enough that a worker never waits for the leader, and few enough that the leader can still share in the rest.
UNITS_PER_WORKER = 6
# A worker process registers with Procrastinate once for each lane.
SLOTS: dict[Executor, int] = {"cpu": 1, "network": 4}


class Unit(NamedTuple):
    job: str
    key: str


class QueueState(NamedTuple):
    units: set[Unit]
    failed: set[Unit]
    room: int


def pool_options(app: App) -> dict[str, Any]:
    address = app.db.url.set(drivername="postgresql").render_as_string(hide_password=False)
    return {"conninfo": address, "kwargs": {"options": f"-c search_path={queue.SCHEMA}"}, "min_size": 1, "max_size": 4}


def open_task_queue(app: App) -> "procrastinate.App":
    import procrastinate

    client = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(**pool_options(app)))
    return app.closing.enter_context(client.open())


class WorkerQueue:
    def __init__(self, app: RuntimeApp, lane: Executor) -> None:
        self._app, self._lane = app, lane

    def look(self) -> QueueState:
        with self._app.db.begin() as connection:
            if not queue.is_installed(connection):
                return QueueState(set(), set(), 0)
            failed = queue.take_back(connection, self._lane, DEAD_AFTER)
            entries = queue.entries(connection, self._lane)
            workers = queue.live_workers(connection, DEAD_AFTER) // len(SLOTS)
        room = workers * UNITS_PER_WORKER - sum(not entry.resting for entry in entries)
        return QueueState({Unit(*entry[:2]) for entry in entries}, {Unit(*entry[:2]) for entry in failed}, room)

    def offer(self, units: Sequence[Unit]) -> None:
        task = self._app.task_queue().configure_task(TASK, queue=self._lane)
        task.batch_defer(*(unit._asdict() for unit in units))
