"""A process for CPU work, so that it shares no interpreter lock with replies and its memory can be given back."""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread, Timer
from typing import IO, Any, NamedTuple

from bot import logs
from bot.app import App
from bot.jobs.job import Job
from bot.jobs.registry import JOBS
from bot.runtime.loop import log_failure
from storage.database import connect

# Units take seconds. One that takes this long is stuck.
LONGEST_UNIT_SECONDS = 900
BACKGROUND_NICENESS = 10


class UnitFailed(Exception):
    """The process that ran the unit has logged why, or has died."""


class _Process(NamedTuple):
    popen: subprocess.Popen[bytes]
    requests: IO[bytes]
    answers: IO[bytes]


class Child:
    """Runs one unit at a time. The one for urgent work is always there, ready; the other only while it has work."""

    def __init__(self, app: App, urgent: bool) -> None:
        self._settings, self._urgent = app.settings, urgent
        self._idle_seconds = 600 if urgent else 30
        self._process: _Process | None = None
        self._last_used: float | None = None
        self._closed = False
        self._turn = Lock()

    def run(self, job: Job, key: str) -> None:
        with self._turn:
            process = self._started()
            watchdog = Timer(LONGEST_UNIT_SECONDS, process.popen.kill)
            watchdog.start()
            try:
                _write(process.requests, (job.name, key))
                if not pickle.load(process.answers):
                    raise UnitFailed("see the entry before")
            except (EOFError, OSError):
                self._end()
                raise UnitFailed(f"its process ended with status {process.popen.returncode}") from None
            finally:
                watchdog.cancel()
                self._last_used = time.monotonic()

    def tend(self) -> None:
        """Python seldom returns memory to the system, so a process that has worked and is now idle is ended."""
        if not self._closed and self._turn.acquire(blocking=False):
            try:
                if self._last_used and time.monotonic() - self._last_used > self._idle_seconds:
                    self._end()
                if self._urgent and not self._process:
                    self._started()
            finally:
                self._turn.release()

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.popen.kill()
        with self._turn:
            self._end()

    def _started(self) -> _Process:
        if self._process and self._process.popen.poll() is not None:
            self._end()
        if self._closed:
            raise UnitFailed("the bot is stopping")
        if not self._process:
            # -P keeps the working folder off the import path.
            command = [sys.executable, "-P", "-m", __name__]
            popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert popen.stdin and popen.stdout
            self._process = _Process(popen, popen.stdin, popen.stdout)
            _write(popen.stdin, (self._settings, self._urgent))
        return self._process

    def _end(self) -> None:
        if self._process:
            with suppress(OSError), self._process.popen as popen:
                popen.kill()
        self._process = self._last_used = None


def _write(pipe: IO[bytes], value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def _listen(requests: SimpleQueue[Any]) -> None:
    """Ends the process with its parent, even in the middle of a unit, which the next leader will run again."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _serve() -> None:
    # A terminal or service manager signals every process, and the parent decides when this one is done.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=(requests,), daemon=True).start()
    settings, urgent = requests.get()
    logs.configure(settings)
    if not urgent:
        os.nice(BACKGROUND_NICENESS)
    # The parent has migrated the database.
    app = App(settings, connect(settings.database))
    while True:
        name, key = requests.get()
        try:
            JOBS[name].run(app, key)
        except Exception as error:
            log_failure("job_error", error, job=name, key=key)
            _write(answers, False)
        else:
            _write(answers, True)


if __name__ == "__main__":
    try:
        _serve()
    except Exception as failure:
        log_failure("job_process_failed", failure)
    # A normal exit would wait for the thread that is reading standard input.
    os._exit(1)
