"""Stores what arrives and hands it to the conversation, each chat's updates in order."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from bot.channels.channel import Channel, Received
from bot.channels.registry import channels
from bot.conversation import router
from bot.messages import Incoming, Press
from bot.runtime.app import RuntimeApp
from storage.messaging import inbox, outbox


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
