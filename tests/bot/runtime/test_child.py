import time
from contextlib import closing
from threading import Timer

import psutil
import pytest

from bot.runtime import child
from bot.runtime.child import Child, UnitFailed
from bot.runtime.queue import Unit


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


def test_a_failed_unit_a_killed_child_and_idleness_each_cost_nothing_later(app, monkeypatch):
    others = set(psutil.Process().children())

    def children():
        return set(psutil.Process().children()) - others

    with closing(Child(app, urgent=False)) as background:
        with pytest.raises(UnitFailed, match="job_error"):
            background.run(Unit("silence", "not a number"))
        [first] = children()
        background.run(Unit("silence", "1"))
        assert children() == {first}

        first.suspend()
        Timer(0.2, first.kill).start()
        with pytest.raises(UnitFailed, match="ended"):
            background.run(Unit("silence", "1"))
        background.run(Unit("silence", "1"))

        background.tend()
        assert len(children()) == 1
        later = time.monotonic() + child.LONGEST_IDLE_SECONDS + 1
        monkeypatch.setattr(child, "time", type("Later", (), {"monotonic": lambda: later}))
        background.tend()
        assert not children()
