"""A job for child processes, whose unit writes its process's id to a file and runs until that is deleted."""

import os
import time
from datetime import timedelta
from pathlib import Path

from bot.jobs.job import Job
from bot.jobs.registry import JOBS
from bot.wiring import wire


def wait(_app, key):
    (file := Path(key)).write_text(str(os.getpid()))
    while file.exists():
        time.sleep(0.01)


def wire_with_waiting_job(app):
    JOBS["wait"] = Job("wait", "network", lambda app: [], wait, timedelta(hours=1))
    return wire(app)
