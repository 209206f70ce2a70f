"""Waits for the leader's lock and, while holding it, polls, answers, sends and schedules."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC
from threading import Event

from apscheduler.schedulers.background import BackgroundScheduler

from bot.channels.registry import channels
from bot.jobs.job import Executor
from bot.jobs.registry import JOBS
from bot.runtime import metrics
from bot.runtime.answerer import InboxLoop
from bot.runtime.app import RuntimeApp
from bot.runtime.child import Child
from bot.runtime.lane import Lane
from bot.runtime.loop import Loop, log, log_failure
from bot.runtime.poller import Poller
from bot.runtime.process import running
from bot.runtime.queue import WorkerQueue
from bot.runtime.sender import Sender
from engine.interests import feedback  # noqa: F401  Loaded now, or the first rating would hold up every chat.
from storage.database.locks import LeaderLock
from storage.database.outages import is_outage

TICK_SECONDS = 1
LOCK_CHECK_SECONDS = 0.5
SLOTS: dict[Executor, int] = {"cpu": 1, "network": 8}


def serve(app: RuntimeApp, stopping: Event) -> None:
    lock, announced = LeaderLock(app.db), False
    while not stopping.is_set():
        if lock.acquire():
            announced = False
            try:
                _lead(app, lock, stopping)
            except Exception as error:
                if not is_outage(error):
                    raise
                log_failure("leading_failed", error)
            finally:
                metrics.LEADER.set(0)
                lock.release()
        elif not announced:
            log.info("standing_by", why="another process leads, or the database is down")
            announced = True
        stopping.wait(LOCK_CHECK_SECONDS)
    lock.release()


def _lead(app: RuntimeApp, lock: LeaderLock, stopping: Event) -> None:
    def changed() -> None:
        for sender in senders:
            sender.wake()
        for lane in urgent_lanes:
            lane.poke()

    def lane(kind: Executor, urgent: bool) -> Lane:
        own = [job for job in JOBS.values() if (job.lane, job.urgent, job.per_machine) == (kind, urgent, False)]
        queue = WorkerQueue(app, kind) if app.db.dialect.name == "postgresql" and not urgent else None
        name = f"urgent-{kind}" if urgent else kind
        return Lane(app, name, own, SLOTS[kind], changed, children[urgent], queue)

    with ExitStack() as stack:
        children = {urgent: stack.enter_context(closing(Child(app, urgent))) for urgent in (True, False)}
        answerer = InboxLoop(app, changed)
        senders = [Sender(app, channel, lock.held, answerer.wake) for channel in channels(app).values()]
        pollers = [Poller(app, channel, answerer.wake) for channel in channels(app).values()]
        urgent_lanes = [lane("network", urgent=True), lane("cpu", urgent=True)]
        lanes = [*urgent_lanes, lane("network", urgent=False), lane("cpu", urgent=False)]
        stack.enter_context(running(app, [*pollers, answerer, *senders, *lanes]))
        stack.enter_context(_tick(lanes))
        metrics.LEADER.set(1)
        log.info("leading", channels=list(channels(app)))
        while not stopping.wait(LOCK_CHECK_SECONDS):
            if fatal := next((poller.fatal for poller in pollers if poller.fatal), None):
                raise fatal
            if not lock.held():
                log.warning("lock_lost")
                return


@contextmanager
def _tick(lanes: Sequence[Loop]) -> Iterator[None]:
    """Only a pulse: what is due, and when, is in the database."""

    def pulse() -> None:
        for lane in lanes:
            lane.wake()

    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    scheduler.add_job(pulse, "interval", seconds=TICK_SECONDS)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown()
