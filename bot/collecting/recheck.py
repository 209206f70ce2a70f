"""Honours deletions without rereading everything: only posts about to be shown are looked up again."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

import structlog

from bot.collecting import health
from bot.sources.registry import SourcesApp, source_for, switched_on
from bot.sources.source import SourceError
from engine.posts import source_of
from storage.content import posts

log = structlog.get_logger()

# Longer than the time from collecting for a digest to sending it, so that just-read posts are not read twice.
STALE_AFTER = timedelta(minutes=45)


def is_fresh(app: SourcesApp, ids: Sequence[str]) -> bool:
    """Whether all these posts were seen so lately that `gone_among` would ask nobody and find none."""
    with app.db.connect() as connection:
        checked = posts.checked_times(connection, ids)
    return all(key in checked and app.now() - checked[key] <= STALE_AFTER for key in ids)


def gone_among(app: SourcesApp, ids: Sequence[str], subscriber_id: int | None = None) -> set[str]:
    """Those of the posts that must not be shown. Any cost is the subscriber's.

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
    for source, keys in stale.items():
        if (gone := _ask(app, source, keys, subscriber_id)) is None:
            if kind := app.sources.get(source):
                unshowable |= {key for key in keys if now - checked[key] > kind.unchecked_at_most}
            continue
        with app.db.begin() as connection:
            posts.mark_checked(connection, [key for key in keys if key not in gone], now)
            posts.withdraw(connection, gone)
        unshowable |= gone
    return unshowable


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
