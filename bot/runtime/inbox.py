"""Stores what arrives and hands it to the conversation: each chat in order, and none held up by another."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

import msgspec
import sqlalchemy as sa
import structlog
from msgspec.structs import replace

from bot.alerts import failure
from bot.channels.channel import Channel, Received
from bot.channels.registry import channels
from bot.conversation import router, startup
from bot.messages import Incoming, Outgoing, Press, Span
from bot.runtime import metrics
from bot.runtime.app import RuntimeApp
from bot.runtime.loop import Loop, log_failure
from bot.runtime.pacing import ChatRate
from storage.database.outages import is_outage
from storage.messaging import inbox, outbox

# A chat gets this many updates handled at once, then one a second. More wait, and beyond MOST_WAITING are dropped.
BURST = 60
MOST_WAITING = 200
# The second try is for a race with a job.
MOST_ERRORS = 2
# An update that was in hand when processes died may be the cause. It is tried ever later after each start, so that
# other chats are served meanwhile and crashes with another cause stop counting against it.
DELAY_AFTER_CRASHES = (0, 0, 1, 2, 5, 10, 20, 40)
MOST_CRASHES = len(DELAY_AFTER_CRASHES)
IDLE_SECONDS = 5

log = structlog.get_logger()


def store(app: RuntimeApp, channel: Channel, received: Sequence[Received]) -> None:
    updates = [inbox.Update(f"{channel.name}:{id}", each.chat, each, answers) for id, each, answers in received]
    if updates:
        with app.db.begin() as connection:
            inbox.put(connection, updates, app.now())


def handle_inbox(app: RuntimeApp) -> int:
    """Handle everything waiting in this thread, and say how much that was. A handler's error is raised."""
    handled = 0
    while updates := waiting(app):
        for update in updates:
            answer(app, update)
        handled += len(updates)
    return handled


def waiting(app: RuntimeApp) -> list[inbox.Waiting]:
    with app.db.connect() as connection:
        return inbox.first_of_each_chat(connection)


def answer(app: RuntimeApp, update: inbox.Waiting) -> None:
    """The update's effects, its replies and the mark that it is handled are one transaction."""
    with app.db.begin() as connection:
        if not inbox.take(connection, update.id):
            return
        incoming = read(connection, update)
        toast = router.handle(app, connection, incoming)
    acknowledge(app, incoming, toast)


def read(connection: sa.Connection, update: inbox.Waiting) -> Incoming:
    incoming = msgspec.json.decode(update.content, type=Incoming)
    if update.answers:
        return replace(incoming, subject=outbox.subject_of(connection, update.chat, update.answers))
    return incoming


def acknowledge(app: RuntimeApp, incoming: Incoming, toast: str) -> None:
    if isinstance(incoming.event, Press) and (channel := channels(app).get(incoming.chat.partition(":")[0])):
        channel.acknowledge(incoming.event.press_id, toast)


class InboxLoop(Loop):
    def __init__(self, app: RuntimeApp, on_handled: Callable[[], None]) -> None:
        super().__init__("answer")
        self._app, self._on_handled = app, on_handled
        self._rate = ChatRate(gap=1)
        self._warned: set[str] = set()
        self._began, self._began_ticks = app.now(), time.monotonic()

    def step(self) -> float:
        waits = self._rate.waits(time.monotonic(), BURST - 1)
        updates = waiting(self._app)
        self._warned &= {update.chat for update in updates}
        uptime = time.monotonic() - self._began_ticks
        for update in updates:
            if update.attempts < MOST_CRASHES and (delay := DELAY_AFTER_CRASHES[update.attempts] - uptime) > 0:
                waits[update.chat] = delay
        ready = [update for update in updates if update.chat not in waits]
        for update in ready:
            if self.stopping.is_set():
                break
            self._rate.count(update.chat, time.monotonic())
            metrics.UPDATES.labels(self._answer(update)).inc()
            metrics.ANSWER_SECONDS.observe((self._app.now() - update.received_at).total_seconds())
            self._on_handled()
        if ready:
            return 0
        for update in updates:
            self._trim(update)
        return min([IDLE_SECONDS, *waits.values()])

    def _answer(self, update: inbox.Waiting) -> Literal["handled", "failed"]:
        if update.received_at < self._began and not self.failures:
            with self._app.db.begin() as connection:
                inbox.count_attempt(connection, update.id)
        for _ in range(MOST_ERRORS if update.attempts < MOST_CRASHES else 0):
            try:
                answer(self._app, update)
                return "handled"
            except Exception as error:
                if is_outage(error):
                    raise
                log_failure("update_failed", error, update=update.id)
        with self._app.db.begin() as connection:
            if inbox.take(connection, update.id):
                log.error("update_skipped", update=update.id, crashes=update.attempts)
                self._tell(connection, update, "failed")
                text = "An update could not be handled and was skipped; see update_skipped in the log."
                failure(self._app, "update", text, connection)
        return "failed"

    def _trim(self, update: inbox.Waiting) -> None:
        with self._app.db.begin() as connection:
            dropped = inbox.trim(connection, update.chat, MOST_WAITING)
            if dropped and update.chat not in self._warned:
                log.warning("chat_too_fast", chat=update.chat)
                self._tell(connection, update, "too_fast")
                self._warned.add(update.chat)
        metrics.UPDATES.labels("dropped").inc(dropped)

    def _tell(self, connection: sa.Connection, update: inbox.Waiting, what: Literal["failed", "too_fast"]) -> None:
        with suppress(msgspec.DecodeError):
            incoming = read(connection, update)
            text = startup.notice(self._app, connection, incoming, what)
            outbox.put(connection, update.chat, Outgoing((Span(text),)), self._app.now())
            if what == "failed":
                acknowledge(self._app, incoming, "")
