"""Runs units in a child process, which shares no interpreter lock with replies and can give its memory back."""

import pickle
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import suppress
from threading import Lock, Thread

from bot.runtime.app import RuntimeApp
from bot.runtime.queue import Unit

# Units take seconds. One that takes this long is stuck.
LONGEST_UNIT_SECONDS = 900
OLDEST_SECONDS = 24 * 3600
# The longest unit is mostly the first, which loads the models: the more that cost, the longer they are kept.
IDLE_PER_SECOND_OF_WORK, LONGEST_IDLE_SECONDS = 5, 600


class UnitFailed(Exception):
    """The child has logged why, or has died."""


class Child:
    """The one for urgent work is always there, ready; the other only while it has work."""

    def __init__(self, app: RuntimeApp, urgent: bool) -> None:
        self._app, self._urgent = app, urgent
        self._shortest_idle = 45 if urgent else 5
        self._process: _Process | None = None
        self._closed = False
        self._turn = Lock()

    def run(self, unit: Unit) -> None:
        with self._turn:
            if self._closed:
                raise UnitFailed("the bot is stopping")
            process = self._living()
            result = process.begin(unit)
        try:
            result.result(LONGEST_UNIT_SECONDS)
        except TimeoutError:
            process.end()
            raise UnitFailed("it was stuck") from None

    def tend(self) -> None:
        """Python seldom returns memory to the system, so a process that has worked and is now idle is replaced."""
        with self._turn:
            if self._process and self._process.is_spent(self._shortest_idle):
                self._process.end()
                self._process = None
            if self._urgent and not (self._process or self._closed):
                self._living()

    def close(self) -> None:
        with self._turn:
            self._closed = True
            if self._process:
                self._process.end()

    def _living(self) -> "_Process":
        if not self._process or self._process.has_ended:
            self._process = _Process()
            self._process.send((self._app.wire, self._app.settings, self._urgent))
        return self._process


class _Process:
    def __init__(self) -> None:
        # -P keeps the working folder off the import path.
        command = [sys.executable, "-P", "-m", "bot.runtime.units"]
        self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._running: dict[Unit, tuple[Future[None], float]] = {}
        self._born = self._idle_since = time.monotonic()
        self._longest_unit = 0.0
        self._state = Lock()
        self.has_ended = False
        self._reader = Thread(target=self._read, name="child", daemon=True)
        self._reader.start()

    def send(self, value: object) -> None:
        assert self._popen.stdin
        # If the process has died, the reader says so.
        with suppress(OSError, ValueError):
            self._popen.stdin.write(pickle.dumps(value))
            self._popen.stdin.flush()

    def begin(self, unit: Unit) -> Future[None]:
        result: Future[None] = Future()
        with self._state:
            if self.has_ended:
                raise UnitFailed("its process has ended")
            self._running[unit] = result, time.monotonic()
        self.send(unit)
        return result

    def is_spent(self, shortest_idle: float) -> bool:
        now, patience = time.monotonic(), min(self._longest_unit * IDLE_PER_SECOND_OF_WORK, LONGEST_IDLE_SECONDS)
        is_idle = now - self._idle_since > max(patience, shortest_idle)
        return bool(self._longest_unit) and not self._running and (is_idle or now - self._born > OLDEST_SECONDS)

    def end(self) -> None:
        self._popen.kill()
        self._reader.join()

    def _read(self) -> None:
        assert self._popen.stdout
        with suppress(EOFError, OSError, pickle.UnpicklingError), self._popen:
            while True:
                unit, succeeded = pickle.load(self._popen.stdout)
                self._conclude(unit, "" if succeeded else "see job_error")
        with self._state:
            self.has_ended = True
        for unit in list(self._running):
            self._conclude(unit, f"its process ended with status {self._popen.returncode}")

    def _conclude(self, unit: Unit, failure: str) -> None:
        self._idle_since = time.monotonic()
        result, began = self._running.pop(unit)
        self._longest_unit = max(self._longest_unit, self._idle_since - began)
        if failure:
            result.set_exception(UnitFailed(failure))
        else:
            result.set_result(None)
