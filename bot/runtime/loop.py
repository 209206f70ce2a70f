"""A thread that repeats a step, sleeps until woken, and outlives any error."""

import time
from threading import Event, Thread

import structlog

from bot.channels.channel import ChannelError, RetryLater
from storage.database.outages import is_outage

LONGEST_PAUSE_SECONDS = 15

log = structlog.get_logger()


class Loop:
    def __init__(self, name: str) -> None:
        self.name = name
        self.failures = 0
        """Steps in a row that have failed."""
        self.stopping = Event()
        self._woken = Event()
        self._step_began: float | None = None
        self._thread = Thread(target=self._repeat, name=name, daemon=True)

    def step(self) -> float:
        """Returns the longest time to sleep, in seconds."""
        raise NotImplementedError

    def finish(self) -> None:
        """Runs on the thread after the last step, to see out work in progress."""

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopping.set()
        self._woken.set()

    def join(self, deadline: float) -> None:
        self._thread.join(max(deadline - time.monotonic(), 0))

    def busy_seconds(self) -> float:
        began = self._step_began
        return 0 if began is None else time.monotonic() - began

    def _repeat(self) -> None:
        while True:
            self._woken.clear()
            if self.stopping.is_set():
                return self.finish()
            self._step_began = time.monotonic()
            try:
                pause, waker = self.step(), self._woken
                self.failures = 0
            except Exception as error:
                pause, waker = self._after_failure(error), self.stopping
            self._step_began = None
            waker.wait(pause)

    def _after_failure(self, error: Exception) -> float:
        log_failure("step_failed", error, loop=self.name)
        if isinstance(error, RetryLater):
            return error.seconds
        self.failures += 1
        return min(0.1 * 2.0 ** min(self.failures, 10), LONGEST_PAUSE_SECONDS)


def log_failure(event: str, error: BaseException, **context: object) -> None:
    """With a traceback only where it would show a fault in the code."""
    if is_outage(error) or isinstance(error, ChannelError | ChildProcessError):
        log.warning(event, cause=str(error).partition("\n")[0], **context)
    else:
        log.error(event, exc_info=error, **context)
