"""Loaded by every process of a test's bot, to shift its clock by the seconds in a file and keep it to loopback."""

import os
import sys
import time
from datetime import datetime
from pathlib import Path

from tests import network_guard

SHIFT = Path(os.environ["TEST_CLOCK_FILE"])


class Shifted(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.fromtimestamp(time.time() + float(SHIFT.read_text()), tz)


network_guard.install()
# This process of the standard library's never loads the bot, which would swell the memory that benchmarks report.
if "resource_tracker" not in sys.orig_argv[-1]:
    import bot.app

    bot.app.datetime = Shifted
