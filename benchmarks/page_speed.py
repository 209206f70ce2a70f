"""Time to rebuild one subscriber and rank 2,500 annotated candidates, from the database.

The subscriber is the busiest account of the congress history, with 100 ratings. Postgres needs TEST_POSTGRES_URL.
"""

import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from benchmarks.entity_sets import CONGRESS, KNOWLEDGE, print_table
from bot.digests.planning import rank_candidates
from bot.jobs import annotate
from bot.runtime.app import RuntimeApp
from bot.settings import Settings
from bot.sources.files.post_file import read_posts
from bot.windows import OWN_POSTS
from bot.wiring import open_app
from engine.posts import Post
from engine.ranking.page.selection import select_page
from storage.content import posts
from storage.people import ratings, subscribers, ties
from tests.conftest import postgres_database

RATINGS = 100
REPEATS = 50


def fill(app: RuntimeApp, history: list[Post], candidates: int) -> int:
    ((reader, _),) = Counter(post.author for post in history).most_common(1)
    others = [post for post in history if post.author != reader and not post.repost_of and not post.quote_of]
    recent, rated = others[-candidates:], others[:RATINGS]
    own = [post for post in history if post.author == reader][-OWN_POSTS:]
    with app.db.begin() as connection:
        subscriber = subscribers.add(connection, "terminal:1", app.now())
        ties.add(connection, subscriber.id, "own", [reader])
        ties.add(connection, subscriber.id, "follows", (post.author for post in recent))
        posts.save(connection, [*own, *recent, *rated], app.now())
        for number, post in enumerate(rated):
            ratings.put(connection, subscriber.id, post.id, post.id, number % 4, app.now())
    while annotate.due(app):
        annotate.run(app, "")
    return subscriber.id


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - began)


def measure(url: str, history: list[Post], candidates: int, knowledge: Path) -> list[str]:
    with TemporaryDirectory() as home:
        settings = Settings.load(database_url=url, quartile_home=home, quartile_knowledge=knowledge, quartile_feeds="")
        with open_app(settings, lambda: history[-1].created_at) as app:
            subscriber_id = fill(app, history, candidates)

            def rank() -> int:
                return len(rank_candidates(app, subscriber_id, app.models()).ranking.order)

            first = milliseconds(rank)
            later = median(milliseconds(rank) for _ in range(REPEATS))
            ranking = rank_candidates(app, subscriber_id, app.models()).ranking
            choosing = median(milliseconds(lambda: select_page(ranking)) for _ in range(REPEATS))
            return [app.db.dialect.name, f"{rank():,}", f"{later:.1f}", f"{choosing:.1f}", f"{first:.0f}"]


def main(candidates: int = 2_500, knowledge: Path = KNOWLEDGE) -> None:
    history, results = list(read_posts(CONGRESS)), []
    for database in [nullcontext(""), *([postgres_database()] if os.environ.get("TEST_POSTGRES_URL") else [])]:
        with database as url:
            results.append(measure(url, history, candidates, knowledge))
    header = ["Database", "Candidates", "Rebuild and rank, ms", "Choosing ten cards, ms", "A process's first page, ms"]
    print_table(header, results)


if __name__ == "__main__":
    typer.run(main)
