"""Removes what the runtime holds about one chat."""

import sqlalchemy as sa

from storage.messaging import alerts, inbox, outbox


def erase_chat(connection: sa.Connection, chat: str) -> None:
    """A message queued after this, if it has no subject, leaves no trace of the chat once it is sent."""
    inbox.erase(connection, chat)
    outbox.erase(connection, chat)
    alerts.erase(connection, chat)
