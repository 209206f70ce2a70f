"""The shape of slow work that a subscriber waits for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from bot.conversation import limits
from bot.conversation.app import ChatApp
from bot.conversation.i18n import Words
from bot.conversation.turn import Turn
from bot.messages import Span
from bot.schedule import local_date
from storage.messaging import outbox, requests
from storage.messaging.requests import Request
from storage.people import erasure, subscribers
from storage.people.subscribers import Subscriber


class Next(NamedTuple):
    """The request's following stage, which keeps its place in line."""

    kind: str
    details: dict[str, Any]


Commit = Callable[[Turn], Next | None]
"""Stores the outcome and replies, in the transaction that ends the request. It must be quick."""


@dataclass(frozen=True)
class RequestContext:
    """A request in hand, outside any transaction. After a crash it is done again from the start."""

    app: ChatApp
    subscriber: Subscriber
    request: Request

    @property
    def details(self) -> dict[str, Any]:
        return self.request.details

    def step(self, act: Callable[[Turn], object]) -> bool:
        """Act in a transaction, unless the request has been cancelled or its subscriber deleted."""
        with self.app.db.begin() as connection:
            subscriber = subscribers.lock(connection, self.subscriber.id)
            if not subscriber:
                erasure.forget_stray_feeds(connection, self.app.general_feeds)
            if not subscriber or not requests.change(connection, self.request, kind=self.request.kind):
                return False
            turn = Turn(self.app, connection, subscriber, request_id=self.request.id)
            act(turn)
            if self.app.request_kinds[self.request.kind].cancel_on_stop:
                turn.replies = [replace(one, subject=one.subject or outbox.STOPPABLE) for one in turn.replies]
            turn.flush()
        return True

    def progress(self, text: Callable[[Words], list[Span]]) -> None:
        self.step(lambda turn: turn.progress(text(turn.words)))


@dataclass(frozen=True)
class RequestKind:
    name: str
    """Stored with the request, so it never changes."""
    run: Callable[[RequestContext], Commit]
    allowance: str = ""
    """The one of `limits.DAILY` that asking counts against."""
    needs_models: bool = False
    """Only those that do queue behind other people's pages."""
    cancel_on_stop: bool = False
    """It could end in a digest, so a pause or an opt-out cancels it."""
    urgent: bool = True
    """Someone waits for it in a chat."""
    fails_quietly: bool = False

    def ask(self, turn: Turn, **details: Any) -> bool:
        """Leave the request for a job. Asking again for what is already waiting changes nothing."""
        waiting = requests.of(turn.connection, turn.id)
        if any(one.kind == self.name and one.details == details for one in waiting) or len(waiting) >= limits.REQUESTS:
            turn.confirm(turn.words("ask.patience"))
            return False
        if self.allowance:
            most, today = limits.DAILY[self.allowance], local_date(turn.subscriber, turn.now)
            if requests.count_use(turn.connection, turn.id, self.allowance, today) > most:
                turn.say(f"limit.{self.allowance}", most=most)
                return False
        turn.request_id = requests.add(turn.connection, turn.id, self.name, details)
        return True
