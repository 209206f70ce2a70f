"""Reads many accounts at once, and stores their posts and cursors together."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import inf
from urllib.parse import urlsplit
from zlib import crc32

import sqlalchemy as sa
import structlog
from msgspec.structs import replace

from bot.collecting import health
from bot.sources.orders import Order, Progress, is_stale
from bot.sources.registry import SourcesApp
from bot.sources.source import FetchedPage, SourceError
from engine.posts import local_id, source_of
from storage.content import accounts, cursors, posts
from storage.content.cursors import Cursor

log = structlog.get_logger()

THREADS = 16
CLAIM = timedelta(minutes=5)
# Posts older than this may have been purged, so the cursor that passed them no longer counts.
FORGOTTEN = timedelta(days=30)
# How long to wait for another process's fetch, or for an account that the digest can do without.
PATIENCE_SECONDS = 4.0
_STORE_EVERY_SECONDS = 0.5
_LOOK_EVERY_SECONDS = 0.1


@dataclass
class _Reading:
    order: Order
    before: Cursor
    pages: list[FetchedPage] = field(default_factory=list)
    error: SourceError | None = None
    asked: bool = False


def fetch_all(
    app: SourcesApp, orders: Iterable[Order], progress: Progress | None = None, *, awaited: bool = False
) -> dict[str, SourceError]:
    """Returns the errors by account key.

    An account that another process is fetching is skipped. If the posts are `awaited`, that fetch is waited for,
    and is repeated if the other process seems to have died.
    """
    wanted = {order.account.key: order for order in orders}
    if not wanted:
        return {}
    now = app.now()
    with app.db.begin() as connection:
        claimed = cursors.claim(connection, wanted, now, now + CLAIM)
        # Another worker may have read it since the order was made. A paid source's repeats are deliberate.
        done = {
            key
            for key, one in claimed.items()
            if not (app.sources[one.source].paid or is_stale(one, now, wanted[key].limit))
        }
        cursors.save(connection, (replace(claimed[key], claimed_until=None) for key in done))
    ours = claimed.keys() - done
    errors = _fetch(app, [_Reading(wanted[key], claimed[key]) for key in wanted if key in ours], progress, awaited)
    if awaited and (elsewhere := [key for key in wanted if key not in claimed and not wanted[key].optional]):
        errors |= _fetch(
            app, [_Reading(wanted[one.account], one) for one in _still_claimed(app, elsewhere)], None, awaited
        )
    return errors


def _still_claimed(app: SourcesApp, keys: Sequence[str]) -> list[Cursor]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with app.db.connect() as connection:
            waiting = [one for one in cursors.of(connection, keys).values() if one.claimed_until]
        if not waiting or time.monotonic() > deadline:
            return waiting
        time.sleep(_LOOK_EVERY_SECONDS)


def _fetch(
    app: SourcesApp, readings: Sequence[_Reading], progress: Progress | None, awaited: bool
) -> dict[str, SourceError]:
    if not readings:
        return {}
    stopped, now = health.held_sources(app), app.now()
    deadline = time.monotonic() + (PATIENCE_SECONDS if awaited else inf)
    finished: list[_Reading] = []
    pool = ThreadPoolExecutor(THREADS, thread_name_prefix="fetch")
    try:
        running = {pool.submit(_read, app, reading, stopped, now): reading for reading in readings}
        while running and not (time.monotonic() > deadline and all(one.order.optional for one in running.values())):
            done = [running.pop(future) for future in wait(running, _STORE_EVERY_SECONDS).done]
            _store(app, done)
            finished += done
            if progress and done:
                progress(len(finished), len(readings))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if running:
        with app.db.begin() as connection:
            left = (replace(one.before, claimed_until=None, next_poll_at=now) for one in running.values())
            cursors.save(connection, left)
    _record_health(app, finished)
    return {one.before.account: one.error for one in finished if one.error}


def _read(app: SourcesApp, reading: _Reading, stopped: dict[str, SourceError], now: datetime) -> None:
    """Pages that came before an error are kept."""
    order, before = reading.order, reading.before
    if before.source in stopped:
        reading.error = stopped[before.source]
        return
    reading.asked = True
    # An account first read as someone's friend is read again, further back, when its owner subscribes.
    deeper = order.limit > before.depth and not app.sources[before.source].paid
    forgotten = before.fetched_at is not None and before.fetched_at < now - FORGOTTEN
    try:
        for page in order.source.fetch(
            order.account, "" if deeper or forgotten else before.cursor, order.since, order.limit
        ):
            reading.pages.append(page)
    except SourceError as error:
        reading.error = error
        if health.stops_source(app.sources[before.source], [error], successes=0):
            stopped[before.source] = error
    except Exception as error:
        log.exception("fetch_crashed", account=_logged(before.account))
        reading.error = SourceError("unavailable", f"Its answer could not be read ({type(error).__name__}).")


def _store(app: SourcesApp, readings: Sequence[_Reading]) -> None:
    """One transaction for all, or else one each, so that a post which cannot be stored holds up one account only."""
    if not readings:
        return
    now = app.now()
    pages = [page for reading in readings for page in reading.pages]
    try:
        with app.db.begin() as connection:
            posts.save(connection, (post for page in pages for post in page.posts), now)
            accounts.save(connection, (page.account for page in pages if page.account))
            posts.withdraw(connection, (old for page in pages for old in page.withdrawn))
            cursors.save(connection, (_advanced(app, reading, now) for reading in readings))
    except Exception as error:
        if len(readings) > 1:
            for reading in readings:
                _store(app, [reading])
        elif pages and not isinstance(error, sa.exc.OperationalError):
            log.exception("posts_not_stored", account=_logged(readings[0].before.account))
            readings[0].pages, readings[0].error = [], SourceError("refused", "Its posts could not be stored.")
            _store(app, readings)
        else:
            raise


def _advanced(app: SourcesApp, reading: _Reading, now: datetime) -> Cursor:
    before, error = reading.before, reading.error
    cursor = reading.pages[-1].cursor if reading.pages else before.cursor
    depth = max(before.depth, reading.order.limit) if reading.pages or not error else before.depth
    every = app.sources[before.source].poll_every
    if error is None:
        # Accounts first read together drift apart, which evens out the load.
        spread = 0.75 + crc32(before.account.encode()) % 256 / 1024
        return Cursor(before.account, before.source, cursor, depth, now, now + every * spread if every else None)
    failures = before.failures + 1
    retry_at = health.retry_time(error, failures, now)
    if reading.asked:
        log.info("fetch_failed", account=_logged(before.account), problem=error.problem, detail=str(error))
    return replace(
        before,
        cursor=cursor,
        depth=depth,
        claimed_until=None,
        next_poll_at=retry_at if every else None,
        problem=error.problem,
        failures=failures,
        failing_since=before.failing_since or now,
        # One subscriber's share of the budget says nothing of the next one's.
        retry_at=now if error.problem == "budget" else retry_at,
    )


def _logged(key: str) -> str:
    """A private feed's address is its password, so only its host is shown."""
    return f"feed:{urlsplit(local_id(key)).hostname}" if source_of(key) == "feed" else key


def _record_health(app: SourcesApp, readings: Sequence[_Reading]) -> None:
    asked: defaultdict[str, list[_Reading]] = defaultdict(list)
    for reading in readings:
        if reading.asked:
            asked[reading.before.source].append(reading)
    for source, group in asked.items():
        failures = [(one.before, one.error) for one in group if one.error]
        health.record(app, source, health.telling(app, source, failures), successes=len(group) - len(failures))
