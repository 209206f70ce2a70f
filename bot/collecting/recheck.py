"""Honours deletions without rereading everything: only posts about to be shown are looked up again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from datetime import timedelta

import structlog

from bot.collecting import health
from bot.sources import work_limits
from bot.sources.registry import SourcesApp, source_for, switched_on
from bot.sources.source import SourceError
from bot.sources.work_limits import Threads, seconds_left, time_limit
from engine.posts import source_of
from storage.content import posts

log = structlog.get_logger()

# Longer than the time from collecting for a digest to sending it, so that just-read posts are not read twice.
STALE_AFTER = timedelta(minutes=45)
SECONDS = 5.0
"""How long a page waits for its sources to answer, however often it is planned."""
LEAST_SECONDS = 1.0
"""A page that is planned again has other posts, and quick sources are still asked about those."""


def is_fresh(app: SourcesApp, ids: Sequence[str]) -> bool:
    """Whether all these posts were seen so lately that `gone_among` would ask nobody and find none."""
    with app.db.connect() as connection:
        checked = posts.checked_times(connection, ids)
    return all(key in checked and app.now() - checked[key] <= STALE_AFTER for key in ids)


def gone_among(app: SourcesApp, ids: Sequence[str], subscriber_id: int | None = None, waited: float = 0) -> set[str]:
    """Those of the posts that must not be shown. Any cost is the subscriber's, who has `waited` so many seconds.

    What the source has deleted or replaced is also withdrawn from the database.
    """
    now = app.now()
    with app.db.connect() as connection:
        checked = posts.checked_times(connection, ids)
    stale: defaultdict[str, list[str]] = defaultdict(list)
    for key, when in checked.items():
        if now - when > STALE_AFTER:
            stale[source_of(key)].append(key)
    # Some may have been withdrawn since they were chosen.
    unshowable = set(ids) - checked.keys()
    seconds = min(SECONDS, max(SECONDS - waited, LEAST_SECONDS))
    for source, (gone, is_whole) in _ask_all(app, stale, subscriber_id, seconds).items():
        keys = stale[source]
        if (gone is None or not is_whole) and (kind := app.sources.get(source)):
            unshowable |= {key for key in keys if now - checked[key] > kind.unchecked_at_most}
        if gone is None:
            continue
        with app.db.begin() as connection:
            posts.mark_checked(connection, [key for key in keys if is_whole and key not in gone], now)
            posts.withdraw(connection, gone)
        unshowable |= gone
    return unshowable


def _ask_all(
    app: SourcesApp, ids: Mapping[str, list[str]], subscriber_id: int | None, seconds: float
) -> dict[str, tuple[set[str] | None, bool]]:
    """By source, what it says is gone, and whether it could check them all."""

    def ask(source: str) -> tuple[set[str] | None, bool]:
        # A limit of its own, so that one source's gap is not taken for another's.
        with time_limit(seconds_left()):
            return _ask(app, source, ids[source], subscriber_id), work_limits.is_whole()

    pool = Threads(len(app.sources))
    with time_limit(seconds):
        asked = {source: pool.submit(ask, source) for source in ids}
        pool.shutdown(wait=False)
        # A source with several servers needs a moment to hand over what the quick ones said.
        done = wait(asked.values(), seconds_left() + 1).done
    return {source: answer.result() if answer in done else (None, False) for source, answer in asked.items()}


def _ask(app: SourcesApp, source: str, ids: list[str], subscriber_id: int | None) -> set[str] | None:
    """None if the source cannot say, which must not stop a digest."""
    if source not in switched_on(app) or source in health.held_sources(app):
        return None
    try:
        return source_for(app, source, subscriber_id).gone(ids)
    except SourceError as error:
        log.info("recheck_failed", source=source, problem=error.problem)
        health.record(app, source, [error], successes=0)
    except Exception:
        log.exception("recheck_crashed", source=source)
    return None
