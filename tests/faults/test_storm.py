"""In full: FAULT_KILLS=200 FAULT_SEED=1 pytest -s tests/faults/test_storm.py"""

import os
import shutil
import sys
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest

from tests.conftest import skip_without
from tests.faults.postgres import OwnPostgres
from tests.faults.posts import write_posts
from tests.faults.processes import Deployment
from tests.faults.storm import READERS, Storm
from tests.servers.telegram import TOKEN, Telegram

pytestmark = pytest.mark.faults

KILLS, SEED = int(os.environ.get("FAULT_KILLS", 3)), int(os.environ.get("FAULT_SEED", 0))
KILLS_A_DAY = 20


@pytest.mark.timeout(300 + 15 * KILLS)
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_nothing_is_lost_and_little_repeats(database, tmp_path):
    if database == "postgres" and not shutil.which("initdb"):
        skip_without("Postgres's initdb on the PATH")
    if sys.platform != "linux":
        skip_without("Linux, to limit a running process's files")
    posts = write_posts(tmp_path / "posts.jsonl", datetime.now(UTC), READERS, days_ahead=4 + KILLS // KILLS_A_DAY)
    with OwnPostgres() if database == "postgres" else nullcontext() as postgres, Telegram(latency=0.05) as telegram:
        url = postgres.url if postgres else f"sqlite:///{tmp_path / 'quartile.db'}"
        with Deployment(tmp_path, url, telegram, QUARTILE_POSTS=posts) as deployment:
            storm = Storm(deployment, postgres, SEED)
            storm.begin()
            for number in range(KILLS):
                if number % KILLS_A_DAY == 0:
                    storm.lose_database()
                    storm.put_clock_back()
                    storm.next_day(down_for_days=0 if number else 2)
                storm.kill()
            repeats = storm.check()
            assert not any(TOKEN in process.log.read_text() for process in deployment.processes)
    commands, messages = sum(map(len, storm.mutes.values())), sum(len(chat.messages) for chat in storm.chats)
    print(f"\n{database}: {KILLS} kills, {storm.days} days, {commands} commands, {len(storm.ratings)} rated cards,")
    print(f"{messages} messages, {storm.lost_answers.total()} answers lost, {repeats} repeats")
