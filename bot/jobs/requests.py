"""Runs what subscribers are waiting for: look-ups, uploads, pages and pictures."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial

import structlog

from bot.conversation.commands import (
    export,
    friends,
    interests,
    joining,
    pages,
    preferences,
    spelling,
    stats,
    uploads,
    why,
)
from bot.conversation.request import Commit, RequestContext, Stage
from bot.conversation.turn import Turn
from bot.jobs.app import JobsApp
from bot.jobs.job import Job
from storage.database.outages import is_outage
from storage.messaging import requests
from storage.people import subscribers

log = structlog.get_logger()

MOST_ATTEMPTS = 3

# The kinds are stored, so they keep their names.
_NETWORK: Mapping[str, Stage] = {
    "join": joining.gather_accounts,
    "follow": friends.gather_friends,
    "authors": preferences.find_authors,
    "upload": uploads.read_upload,
    "fetch": pages.fetch,
    "page_recheck": partial(pages.recheck, pages.send_asked),
    "welcome_recheck": partial(pages.recheck, joining.send_first),
    # These need no model, and so do not queue behind other people's pages.
    "picture": interests.draw,
    "chart": stats.draw,
    "export": export.write,
}
_CPU: Mapping[str, Stage] = {
    "welcome": joining.welcome,
    "page": partial(pages.make_page, pages.send_asked),
    "daily": partial(pages.make_page, pages.send_daily),
    "why_not": why.find_out,
    "spelling": spelling.check,
}
# Nobody waits in a chat for these, and thousands can fall due at once.
_DAILY: Mapping[str, Stage] = {"daily_recheck": partial(pages.recheck, pages.send_daily)}


def _due(stages: Mapping[str, Stage], app: JobsApp) -> list[str]:
    with app.db.connect() as connection:
        return [str(one) for one in requests.next_in_line(connection, list(stages))]


def _run(stages: Mapping[str, Stage], app: JobsApp, key: str) -> None:
    interrupted = app.interrupted_requests
    with app.db.begin() as connection:
        subscriber, waiting = subscribers.get(connection, int(key)), requests.of(connection, int(key))
        if not subscriber or not waiting or (request := waiting[0]).kind not in stages:
            return
        # Counted first, so that a request which kills its process is given up too.
        attempt = request.attempts + (request.id not in interrupted)
        requests.change(connection, request, attempts=attempt)
    interrupted.discard(request.id)
    try:
        _attempt(stages[request.kind], RequestContext(app, subscriber, request), attempt)
    except Exception as error:
        if is_outage(error):
            interrupted.add(request.id)
        raise


def _attempt(stage: Stage, work: RequestContext, attempt: int) -> None:
    request = work.request
    finish: Commit = stage(work) if attempt <= MOST_ATTEMPTS else partial(_give_up, request.kind)

    def end(turn: Turn) -> None:
        if following := finish(turn):
            requests.change(turn.connection, request, kind=following.kind, details=following.details, attempts=0)
        else:
            requests.remove(turn.connection, request.id)

    work.step(end)


def _give_up(kind: str, turn: Turn) -> None:
    log.error("request_given_up", kind=kind, subscriber=turn.id)
    if kind != "spelling":
        turn.say("notice.failed")


JOBS = [
    Job("fetch_for_chat", "network", partial(_due, _NETWORK), partial(_run, _NETWORK), timedelta(seconds=1), True),
    Job("think_for_chat", "cpu", partial(_due, _CPU), partial(_run, _CPU), timedelta(seconds=1), True),
    Job("recheck", "network", partial(_due, _DAILY), partial(_run, _DAILY), timedelta(seconds=1)),
]
