"""Runs the units that the leader offers."""

import asyncio
import time
from contextlib import suppress
from threading import Event

import procrastinate
from procrastinate.schema import SchemaManager

from bot.jobs.registry import JOBS
from bot.runtime import metrics
from bot.runtime.app import RuntimeApp
from bot.runtime.loop import log, log_failure
from bot.runtime.queue import DEAD_AFTER, HEARTBEAT_SECONDS, SLOTS, TASK, pool_options
from storage.messaging import queue

# After these the unit goes back to the leader, which backs off further and tells the operator.
RETRY = procrastinate.RetryStrategy(max_attempts=2, wait=1)
RECONNECT_SECONDS = 2


def work(app: RuntimeApp, stopping: Event) -> None:
    """Procrastinate's worker ends when it loses the database, so it is started again."""
    while not stopping.is_set():
        try:
            with app.db.begin() as connection:
                queue.install(connection, SchemaManager.get_schema())
            asyncio.run(_work(app, stopping))
        except Exception as error:
            log_failure("worker_interrupted", error)
        stopping.wait(RECONNECT_SECONDS)


async def _work(app: RuntimeApp, stopping: Event) -> None:
    client = procrastinate.App(connector=procrastinate.PsycopgConnector(**pool_options(app)))

    @client.task(name=TASK, retry=RETRY)
    def run_unit(job: str, key: str) -> None:
        began, succeeded = time.monotonic(), False
        try:
            JOBS[job].run(app, key)
            succeeded = True
        except Exception as error:
            log_failure("job_failed", error, job=job, key=key)
            raise
        finally:
            metrics.count_unit(job, key, succeeded, time.monotonic() - began)

    async with client.open_async():
        lanes = [
            asyncio.create_task(
                client.run_worker_async(
                    queues=[lane],
                    concurrency=slots,
                    delete_jobs="successful",
                    fetch_job_polling_interval=1,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    stalled_worker_timeout=DEAD_AFTER.total_seconds(),
                    install_signal_handlers=False,
                )
            )
            for lane, slots in SLOTS.items()
        ]
        log.info("worker_ready")
        while not (stopping.is_set() or any(lane.done() for lane in lanes)):
            await asyncio.wait(lanes, timeout=0.2, return_when=asyncio.FIRST_COMPLETED)
        # Procrastinate takes cancellation as a request to finish the units in hand.
        for lane in lanes:
            lane.cancel()
        for lane in lanes:
            with suppress(asyncio.CancelledError):
                await lane
