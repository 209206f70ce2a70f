"""Tells the operator about a problem once, in the log and in the admin chat."""

from typing import Literal, NamedTuple

import sqlalchemy as sa
import structlog

from bot.app import App
from bot.logs import secret_hider
from bot.messages import Outgoing, Span
from storage.messaging import alerts, outbox

log = structlog.get_logger()


class Finding(NamedTuple):
    """What one of `quartile doctor`'s checks reports."""

    level: Literal["ok", "note", "problem"]
    """With a note the bot works, but perhaps not as well as it could."""
    text: str
    remedy: str = ""


def alert(app: App, key: str, text: str, connection: sa.Connection | None = None) -> None:
    """Does nothing while the key stands. Inside a transaction that has written, pass its connection."""
    if connection is None:
        with app.db.begin() as own:
            return alert(app, key, text, own)
    text = secret_hider(app.settings)(text)
    if alerts.add(connection, key, text, app.now()):
        log.warning("alert", key=key, text=text)
        configured = app.settings.quartile_admin_chat
        if chat := f"telegram:{configured}" if configured else alerts.admin(connection):
            outbox.put(connection, chat, Outgoing((Span(f"⚠️ {text}"),)), app.now())
    return None


def clear(app: App, key: str) -> None:
    """The problem is over, so its return is news."""
    with app.db.begin() as connection:
        alerts.remove(connection, key)
