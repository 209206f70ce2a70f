from threading import Barrier, Event

import pytest

from bot.sources.work_limits import HEAVY_AT_ONCE, OutOfTime, Threads, become_heavy, check_time, time_limit


def test_large_answers_wait_only_for_their_own_works_places():
    taken, release = Barrier(HEAVY_AT_ONCE + 1), Event()

    def hold():
        become_heavy()
        taken.wait(30)
        release.wait(30)

    with time_limit(60), Threads(HEAVY_AT_ONCE + 2) as pool:
        for _ in range(HEAVY_AT_ONCE):
            pool.submit(hold)
        taken.wait(30)
        queued = pool.submit(become_heavy)
        with time_limit(60):
            pool.submit(become_heavy).result(10)
        with pytest.raises(TimeoutError):
            queued.result(0.05)
        release.set()
        queued.result(10)


def test_a_thread_that_outlives_its_work_is_out_of_time():
    ended = Event()
    with Threads(1) as pool:
        with time_limit(60):
            late = pool.submit(lambda: ended.wait(30) and check_time())
        ended.set()
        assert isinstance(late.exception(), OutOfTime)
