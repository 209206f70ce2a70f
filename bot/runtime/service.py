"""What `quartile run` and `quartile worker` have in common: logs, signals, monitoring and per-machine jobs."""

import gc
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from threading import Event, Timer

from bot import logs
from bot.jobs.registry import JOBS, run_unit
from bot.runtime import monitor
from bot.runtime.app import RuntimeApp
from bot.runtime.loop import Loop, log
from bot.runtime.scheduler import Scheduler
from bot.settings import Settings
from bot.tuning import keep_heap_small

# Docker waits ten seconds after SIGTERM before it kills.
GRACE_SECONDS = 5
LAST_MOMENT_SECONDS = 9


@contextmanager
def service(
    settings: Settings, open_app: Callable[[Settings], AbstractContextManager[RuntimeApp]]
) -> Iterator[tuple[RuntimeApp, Event]]:
    """The event is set by SIGTERM or Ctrl-C."""
    keep_heap_small()
    logs.configure(settings)
    stopping = Event()

    def stop(*_signal: object) -> None:
        # Work that will not end, such as a request to a silent server, is safe to abandon.
        timer = Timer(LAST_MOMENT_SECONDS, os._exit, [0])
        timer.daemon = True
        timer.start()
        # The interrupted thread may be holding the event's lock.
        Timer(0, stopping.set).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    with open_app(settings) as app, monitor.serving(app):
        own = [job for job in JOBS.values() if job.per_machine]
        # A full collection walks every imported module, and would stall a reply for tens of milliseconds.
        gc.freeze()
        with running(app, [Scheduler(app, "machine", own, 1, partial(run_unit, app))]):
            yield app, stopping
    log.info("stopped")


@contextmanager
def running(app: RuntimeApp, loops: Sequence[Loop]) -> Iterator[None]:
    app.watched_loops.update(loops)
    for loop in loops:
        loop.start()
    try:
        yield
    finally:
        deadline = time.monotonic() + GRACE_SECONDS
        for loop in loops:
            loop.stop()
        for loop in loops:
            loop.join(deadline)
        app.watched_loops.difference_update(loops)
