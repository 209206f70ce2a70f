"""/now and /more."""

from bot.conversation.rendering.cards import present
from bot.conversation.request import Commit, Next, RequestContext
from bot.conversation.turn import Turn
from bot.digests.page import PlannedPage
from bot.digests.recording import record
from storage.messaging import requests
from storage.people import digests
from storage.people.dialogues import Choice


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
    _request(turn, "page", "pages", more=digests.latest(turn.connection, turn.id) is not None)


def _request(turn: Turn, kind: str, allowance: str, more: bool) -> None:
    if not is_running(turn):
        return
    if any(one.kind in ("fetch", "page") for one in requests.of(turn.connection, turn.id)):
        turn.confirm(turn.words("ask.patience"))
    elif turn.request(kind, allowance, more=more) and turn.features.edits:
        turn.progress(turn.words("digest.working"), first=True)


def fetch(work: RequestContext) -> Commit:
    """Waits on the network here, so that the few processes that rank never do."""
    from bot.collecting.gather import freshen

    freshen(work.app, work.subscriber.id)
    return lambda _turn: Next("page", work.details)


def make_page(work: RequestContext) -> Commit:
    from bot.digests.planning import plan_page

    page = plan_page(work.app, work.subscriber, more=work.details["more"])
    return lambda turn: deliver(turn, page, turn.progress_subject)


def deliver(turn: Turn, page: PlannedPage, replaces: str = "") -> None:
    present(turn, page, record(turn.app, turn.connection, turn.subscriber, page), replaces)
