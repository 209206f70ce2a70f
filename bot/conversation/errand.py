"""The shape of slow work that a subscriber waits for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bot.app import App
from bot.conversation.turn import Turn
from bot.conversation.words import Words
from bot.messages import Span
from storage import errands, subscribers
from storage.errands import Errand
from storage.subscribers import Subscriber


class Next(NamedTuple):
    """The errand's following stage, which keeps its place in line."""

    kind: str
    details: dict[str, Any]


Finish = Callable[[Turn], Next | None]
"""Stores the outcome and replies, in the transaction that ends the errand. It must be quick."""


@dataclass(frozen=True)
class Work:
    """An errand in hand, outside any transaction. After a crash it is done again from the start."""

    app: App
    subscriber: Subscriber
    errand: Errand

    @property
    def details(self) -> dict[str, Any]:
        return self.errand.details

    def step(self, act: Callable[[Turn], object]) -> bool:
        """Act in a transaction, unless the errand has been cancelled or its subscriber deleted."""
        with self.app.db.begin() as connection:
            subscriber = subscribers.lock(connection, self.subscriber.id)
            if not subscriber or not errands.change(connection, self.errand, kind=self.errand.kind):
                return False
            turn = Turn(self.app, connection, subscriber, errand_id=self.errand.id)
            act(turn)
            turn.flush()
        return True

    def progress(self, text: Callable[[Words], list[Span]]) -> None:
        self.step(lambda turn: turn.progress(text(turn.words)))


Stage = Callable[[Work], Finish]
