"""In full: FAULT_KILLS=1000 FAULT_SEED=1 pytest -s tests/faults/test_storm.py"""

import os
import shutil
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from tests.conftest import skip_without
from tests.faults.hostile import HostileServers
from tests.faults.postgres import OwnPostgres
from tests.faults.posts import write_posts
from tests.faults.processes import Deployment
from tests.faults.storm import READERS, Storm
from tests.servers.mastodon import MastodonServer
from tests.servers.telegram import TOKEN, Telegram

pytestmark = pytest.mark.faults

KILLS, SEED = int(os.environ.get("FAULT_KILLS", 3)), int(os.environ.get("FAULT_SEED", 0))
# A day's faults and digests take as long as ten kills, so a long run has longer days.
KILLS_A_DAY, DAYS_A_JUMP = max(20, KILLS // 25), 5


@pytest.mark.timeout(300 + 15 * KILLS)
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_nothing_is_lost_and_little_repeats(database, tmp_path):
    if database == "postgres" and not shutil.which("initdb"):
        skip_without("Postgres's initdb on the PATH")
    if sys.platform != "linux":
        skip_without("Linux, to limit a running process's files")
    posts = write_posts(tmp_path / "posts.jsonl", datetime.now(UTC), READERS, days_ahead=4 + KILLS // KILLS_A_DAY)
    with ExitStack() as stack:
        postgres = stack.enter_context(OwnPostgres()) if database == "postgres" else None
        url = postgres.url if postgres else f"sqlite:///{tmp_path / 'quartile.db'}"
        telegram = stack.enter_context(Telegram(latency=0.05))
        deployment = Deployment(tmp_path, url, telegram, QUARTILE_POSTS=posts)
        mastodon, hostile = (stack.enter_context(server(deployment.now)) for server in (MastodonServer, HostileServers))
        deployment.environment["QUARTILE_PRIVATE_HOSTS"] = f"{mastodon.host},{hostile.hosts}"
        storm = Storm(stack.enter_context(deployment), postgres, mastodon, hostile, SEED)
        storm.begin()
        began = time.monotonic()
        for number in range(KILLS):
            if number % KILLS_A_DAY == 0:
                storm.lose_database()
                storm.put_clock_back()
                if storm.days % DAYS_A_JUMP == 0:
                    storm.put_clock_ahead()
                storm.next_day(down_for_days=0 if number else 2)
                storm.hostile.upload()
            storm.kill()
        seconds = time.monotonic() - began
        repeats = storm.check()
        assert not any(TOKEN in process.log.read_text() for process in deployment.processes)
    commands, messages = sum(map(len, storm.mutes.values())), sum(len(chat.messages) for chat in storm.chats)
    print(f"\n{database}: {KILLS} kills in {seconds:.0f} s, {storm.days} days, {commands} commands,")
    print(f"{len(storm.ratings)} rated cards, {messages} messages, {storm.source_faults} faults in a source,")
    print(f"{storm.lost_answers.total()} answers lost, {repeats} repeats")
