"""Times `quartile digest` for a Bluesky account with 20 friends, on a loopback server that takes 200 ms a request.

python -m benchmarks.first_digest POSTS.jsonl.gz    # any post file; only its texts are used
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path

from bot.collecting.gather import POSTS_FETCHED_PER_FRIEND
from bot.sources.files.post_file import read_posts
from bot.windows import OWN_POSTS

FRIENDS = 20
LATENCY_SECONDS = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    wanted = OWN_POSTS + FRIENDS * POSTS_FETCHED_PER_FRIEND
    texts = cycle([post.text for post in islice(read_posts(parser.parse_args().posts), wanted)])
    # Imported by name because the tests have no type annotations.
    bluesky = import_module("tests.servers.bluesky").BlueskyServer(latency=LATENCY_SECONDS)
    with bluesky, tempfile.TemporaryDirectory() as home:
        reader = bluesky.account("reader.bsky.social")
        friends = [bluesky.account(f"friend{number}.bsky.social") for number in range(FRIENDS)]
        reader.follow(*friends)
        for account, count in [(reader, OWN_POSTS), *((friend, POSTS_FETCHED_PER_FRIEND) for friend in friends)]:
            for age in range(1, count + 1):
                account.post(next(texts), at=datetime.now(UTC) - timedelta(hours=3 * age))
        settings = {**bluesky.environment, "QUARTILE_FEEDS": "", "QUARTILE_WIKIS": "", "QUARTILE_HOME": home}
        command = [str(Path(sys.executable).with_name("quartile")), "digest", "reader.bsky.social", "--json"]
        start, cpu_before = time.perf_counter(), sum(os.times()[2:4])
        cards = subprocess.check_output(command, env={"PATH": os.environ["PATH"], **settings}, cwd=home).splitlines()
        seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - cpu_before
    requests = len(bluesky.requests)
    print(f"{len(cards)} cards from {wanted} posts in {seconds:.1f} s ({cpu:.1f} s of CPU)")
    print(f"{requests} requests, which one after another would alone take {requests * LATENCY_SECONDS:.1f} s")


if __name__ == "__main__":
    main()
