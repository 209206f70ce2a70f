"""Loaded by every process of a test's bot, to shift its clock by the seconds in a file and keep it to loopback."""

import os
import time
from datetime import datetime
from pathlib import Path

import bot.app
from tests import network_guard

SHIFT = Path(os.environ["TEST_CLOCK_FILE"])


class Shifted(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.fromtimestamp(time.time() + float(SHIFT.read_text()), tz)


bot.app.datetime = Shifted
network_guard.install()
