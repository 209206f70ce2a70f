"""A build in a process of its own, at low priority, so that the bot stays quick and outlives whatever befalls it."""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from bot.knowledge.wikimedia import Dump
from bot.settings import Settings
from engine.errors import InputError

_BUSY = 75


class _Order(msgspec.Struct):
    dumps: list[Dump]
    folder: str
    server: str
    contact: str


class BackgroundBuild:
    def __init__(self, settings: Settings, dumps: list[Dump]) -> None:
        order = _Order(dumps, str(settings.knowledge_folder), settings.quartile_dumps_url, settings.quartile_contact)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        # Its own session keeps Ctrl-C from reaching it first and looking like a failure.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, msgspec.json.encode(order).decode()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            start_new_session=True,
        )
        self.pid = self._process.pid

    def running(self) -> bool:
        return self._process.poll() is None

    def failure(self) -> str | None:
        """Once it has ended. Finding another process at the same work is no failure."""
        status = self._process.returncode
        if status in (0, _BUSY):
            return None
        if status < 0:
            return f"The build was ended by signal {-status}, perhaps for want of memory."
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace").strip().rpartition("\n")[2] or f"Exit status {status}."

    def stop(self) -> None:
        self._process.kill()
        with self._process, self._errors:
            pass


def _end_with_the_bot() -> None:
    # The bot holds the other end, so this returns however it ends.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _main() -> None:
    threading.Thread(target=_end_with_the_bot, daemon=True).start()
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    from bot.knowledge.building import build_dumps
    from engine.knowledge.versions import BusyError

    order = msgspec.json.decode(sys.argv[1], type=_Order)
    try:
        settings = Settings.load(quartile_dumps_url=order.server, quartile_contact=order.contact)
        spare_cores = max(1, (os.cpu_count() or 1) - 1)
        build_dumps(settings, order.dumps, Path(order.folder), lambda step, done: None, spare_cores, automatic=True)
    except BusyError:
        sys.exit(_BUSY)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main()
