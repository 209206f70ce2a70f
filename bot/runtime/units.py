"""The child process's side: runs each unit that arrives on standard input, and says how it went."""

import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from threading import Lock

from bot import logs
from bot.app import App, system_clock
from bot.jobs.registry import JOBS
from bot.runtime.loop import log_failure
from bot.runtime.queue import Unit
from bot.tuning import keep_heap_small, tune_process
from storage.database.connection import connect

BACKGROUND_NICENESS = 10
# The lanes decide how many units run at once; this is only more than they ask for.
THREADS = 32


def serve() -> None:
    tune_process()
    keep_heap_small()
    # A terminal or service manager signals every process, and the parent decides when this one is done.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    answers, writing = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0), Lock()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    wire, settings, urgent = pickle.load(sys.stdin.buffer)
    logs.configure(settings)
    if not urgent:
        os.nice(BACKGROUND_NICENESS)
    # The parent has migrated the database.
    app = wire(App(settings, connect(settings.database), system_clock, ExitStack()))
    pool = ThreadPoolExecutor(THREADS)

    def run(unit: Unit) -> None:
        succeeded = False
        try:
            JOBS[unit.job].run(app, unit.key)
            succeeded = True
        except Exception as error:
            log_failure("job_error", error, **unit._asdict())
        finally:
            with writing:
                answers.write(pickle.dumps((unit, succeeded)))

    # Most units need it, and two threads that both import it for the first time can see it half made.
    import_module("numpy")
    while True:
        pool.submit(run, pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    try:
        serve()
    except EOFError:
        # The parent has gone, and the next leader will run these units again.
        os._exit(0)
