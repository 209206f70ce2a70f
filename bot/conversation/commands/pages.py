"""/now and /more, and the stages that every page goes through: fetch, plan, recheck, record."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

import msgspec

from bot.collecting.recheck import gone_among, is_fresh
from bot.conversation.rendering.cards import present
from bot.conversation.request import Commit, Next, RequestContext
from bot.conversation.turn import Turn
from bot.digests.app import DigestsApp
from bot.digests.page import PlannedPage
from bot.digests.recording import record
from storage.messaging import requests
from storage.people import digests
from storage.people.dialogues import Choice
from storage.people.subscribers import Subscriber

MOST_PLANS = 5
Send = Callable[[dict[str, Any], PlannedPage, Turn], None]
"""Records a page and queues its messages, given its request's details."""


def is_running(turn: Turn) -> bool:
    """Says what to do first, if digests are not."""
    if turn.subscriber.status == "active":
        return True
    if turn.subscriber.status != "joining":
        turn.offer(
            turn.words("digest.stopped"), [Choice(turn.words.text("digest.resume"), "resume")] * turn.features.buttons
        )
    elif requests.of(turn.connection, turn.id):
        turn.confirm(turn.words("ask.patience"))
    else:
        turn.ask(turn.words("join.ask"), typed="subscribe")
    return False


def now(turn: Turn, _typed: str) -> None:
    _request(turn, "fetch", "digests", more=False)


def more(turn: Turn) -> None:
    has_digest = digests.latest(turn.connection, turn.id) is not None
    _request(turn, "page" if has_digest else "fetch", "pages", more=has_digest)


def _request(turn: Turn, kind: str, allowance: str, more: bool) -> None:
    if not is_running(turn):
        return
    if any(one.kind in ("fetch", "page", "page_recheck") for one in requests.of(turn.connection, turn.id)):
        turn.confirm(turn.words("ask.patience"))
    elif turn.request(kind, allowance, more=more) and turn.features.edits:
        turn.progress(turn.words("digest.working"), first=True)


def fetch(work: RequestContext) -> Commit:
    """Waits on the network here, so that the few processes that rank never do."""
    from bot.collecting.gather import freshen

    freshen(work.app, work.subscriber.id)
    return lambda _turn: Next("page", work.details)


def plan(app: DigestsApp, subscriber: Subscriber, kind: str, details: dict[str, Any], send: Send) -> Commit:
    """Sends the page at once if no source needs asking, and otherwise leaves it for a network job."""
    from bot.digests.planning import plan_page

    page = plan_page(app, subscriber, details.get("more", False), gone=details.get("gone", ()))
    if is_fresh(app, page.post_ids):
        return partial(send, details, page)
    return lambda _turn: Next(f"{kind}_recheck", details | {"page": msgspec.to_builtins(page)})


def make_page(send: Send, work: RequestContext) -> Commit:
    return plan(work.app, work.subscriber, work.request.kind, work.details, send)


def recheck(send: Send, work: RequestContext) -> Commit:
    """A page that shows a deleted post is planned again: a post that quoted it may now deserve its place."""
    details = dict(work.details)
    page, plans = msgspec.convert(details.pop("page"), PlannedPage), details.get("plans", 1)
    gone = gone_among(work.app, page.post_ids, work.subscriber.id)
    if not gone or plans >= MOST_PLANS:
        return partial(send, details, page.without(gone))
    details |= {"gone": [*details.get("gone", ()), *sorted(gone)], "plans": plans + 1}
    return lambda _turn: Next(work.request.kind.removesuffix("_recheck"), details)


def send_asked(_details: dict[str, Any], page: PlannedPage, turn: Turn) -> None:
    deliver(turn, page, turn.progress_subject)


def send_daily(details: dict[str, Any], page: PlannedPage, turn: Turn) -> None:
    if not digests.has_scheduled(turn.connection, turn.id, day := date.fromisoformat(details["date"])):
        deliver(turn, page, day=day)
        turn.flush(urgent=False)


def deliver(turn: Turn, page: PlannedPage, replaces: str = "", day: date | None = None) -> None:
    present(turn, page, record(turn.app, turn.connection, turn.subscriber, page, day), replaces)
