"""Back-off for accounts and for whole sources, and what subscribers and the operator hear of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import cast

import structlog

from bot import alerts
from bot.sources.orders import FRESH
from bot.sources.registry import SourceKind, SourcesApp
from bot.sources.source import Problem, SourceError
from bot.sources.work_limits import OutOfTime
from engine.posts import source_of
from storage.content import cursors, source_holds
from storage.content.source_holds import Hold

log = structlog.get_logger()

# Trouble at the source or with the operator's access, as against something about one account.
OUTAGES = ("throttled", "unavailable", "credentials", "budget")
_FIRST_RETRY = timedelta(minutes=1)
_LONGEST_RETRY = timedelta(hours=1)
# A deleted, protected or suspended account may come back, but not within minutes.
_FIRST_RETRY_OF_ACCOUNT = timedelta(hours=1)
_LONGEST_RETRY_OF_ACCOUNT = timedelta(hours=12)
_LONGEST_ASKED_WAIT = timedelta(days=1)
# So many accounts failing together, and none succeeding, is the source's fault.
_FAILURES_OF_A_SOURCE = 3
# A request that times out ends this much later than those sent with it.
_SAME_ROUND = timedelta(minutes=1)
_WORTH_AN_ALERT = timedelta(minutes=30)


@dataclass(frozen=True)
class Outage:
    source: str
    name: str
    """As people call it, such as "Bluesky"."""
    problem: Problem
    since: datetime


def retry_time(error: SourceError, failures: int, now: datetime) -> datetime:
    """When the source says, or else twice as long after each failure in a row."""
    if error.retry_at and error.retry_at > now:
        return min(error.retry_at, now + _LONGEST_ASKED_WAIT)
    first, longest = (_FIRST_RETRY, _LONGEST_RETRY)
    if error.problem not in OUTAGES:
        first, longest = _FIRST_RETRY_OF_ACCOUNT, _LONGEST_RETRY_OF_ACCOUNT
    return now + min(first * (1 << min(failures - 1, 16)), longest)


def held_sources(app: SourcesApp) -> dict[str, SourceError]:
    """The sources to leave alone for now, with the error that a request would meet."""
    with app.db.connect() as connection:
        holds = source_holds.by_source(connection)
    return {
        name: SourceError(cast(Problem, hold.problem), hold.detail, hold.retry_at)
        for name, hold in holds.items()
        if hold.retry_at > app.now()
    }


def stops_source(kind: SourceKind, errors: Sequence[SourceError], successes: int) -> SourceError | None:
    """The error, if any, that shows the whole source to be failing."""
    if not kind.one_host:
        return None
    if general := [error for error in errors if error.problem in ("credentials", "throttled")]:
        return general[0]
    unavailable = [error for error in errors if error.problem == "unavailable" and not isinstance(error, OutOfTime)]
    return unavailable[0] if len(unavailable) >= _FAILURES_OF_A_SOURCE and not successes else None


def telling(app: SourcesApp, source: str, failures: Sequence[tuple[cursors.Cursor, SourceError]]) -> list[SourceError]:
    """The errors that say something about the source.

    Accounts that broke while others worked are retried together, with no success beside them, like an outage.
    """
    worked_at = None
    if app.sources[source].one_host and any(before.failing_since for before, _ in failures):
        with app.db.connect() as connection:
            worked_at = cursors.last_success(connection, source)

    def broke_alone(before: cursors.Cursor) -> bool:
        return bool(worked_at and before.failing_since and before.failing_since <= worked_at + _SAME_ROUND)

    return [error for before, error in failures if not (error.problem == "unavailable" and broke_alone(before))]


def record(app: SourcesApp, source: str, errors: Sequence[SourceError], successes: int) -> None:
    """Hold or release a source, given how the requests just made to it went."""
    now, error = app.now(), stops_source(app.sources[source], errors, successes)
    with app.db.connect() as connection:
        before = source_holds.by_source(connection).get(source)
    if before and before.retry_at > now:
        return
    if error:
        failures, since = (before.failures + 1, before.since) if before else (1, now)
        hold = Hold(source, error.problem, str(error), failures, since, retry_time(error, failures, now))
        log.warning("source_failing", source=source, problem=error.problem, detail=str(error), retry_at=hold.retry_at)
        with app.db.begin() as connection:
            source_holds.put(connection, hold)
            if error.problem == "credentials" or now - since >= _WORTH_AN_ALERT:
                stands = hold.retry_at - now + _LONGEST_ASKED_WAIT
                alerts.failure(app, f"source:{source}", _diagnosis(app, hold), connection, stands)
    elif before and successes:
        log.info("source_recovered", source=source)
        alerts.clear(app, f"source:{source}")
        with app.db.begin() as connection:
            source_holds.release(connection, source)


def _diagnosis(app: SourcesApp, hold: Hold) -> str:
    return (
        f"{app.sources[hold.source].name} cannot be read since {hold.since:%d %b %H:%M} UTC: {hold.detail} "
        "Subscriptions are kept, digests go out from what is stored, and reading resumes by itself."
    )


def outages(app: SourcesApp, account_keys: Iterable[str]) -> list[Outage]:
    """The sources on which most of these accounts could not be read at the last try."""
    with app.db.connect() as connection:
        states = cursors.of(connection, account_keys)
    groups: defaultdict[str, list[cursors.Cursor]] = defaultdict(list)
    for key, state in sorted(states.items()):
        groups[source_of(key)].append(state)
    return [outage for source, group in groups.items() if (outage := _outage(app, source, group))]


def _outage(app: SourcesApp, source: str, states: Sequence[cursors.Cursor]) -> Outage | None:
    """Not every account is tried each time, so only the latest round of tries counts."""
    successes = [one.fetched_at for one in states if one.fetched_at and not one.problem]
    failing = sorted(
        (one.failing_since, one.problem)
        for one in states
        if one.failing_since and one.retry_at and one.problem in OUTAGES
        if not successes or one.retry_at >= max(successes) - FRESH
    )
    if source not in app.sources or not failing:
        return None
    since, problem = failing[0][0], cast(Problem, failing[-1][1])
    working = sum(when >= since - FRESH for when in successes)
    # The budget may have stopped another subscriber's reading of these accounts, and not this one's.
    if working >= (1 if problem == "budget" else len(failing)):
        return None
    return Outage(source, app.sources[source].name, problem, since)
