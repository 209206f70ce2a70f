"""Ends pauses, and asks, then pauses, subscribers who have given no sign of life."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.conversation import limits
from bot.conversation.commands import membership
from bot.conversation.turn import Turn
from bot.jobs.app import JobsApp
from bot.jobs.job import Job
from storage.people import subscribers
from storage.people.subscribers import subscribers as table


def _needs_attention(now: datetime) -> sa.ColumnElement[bool]:
    pause_is_over = (table.c.status == "paused") & (table.c.resume_at <= now)
    is_silent = table.c.asked_at.is_(None) & (table.c.seen_at <= now - limits.SILENCE)
    has_not_answered = table.c.asked_at <= now - limits.TIME_TO_ANSWER
    return pause_is_over | ((table.c.status == "active") & (is_silent | has_not_answered))


def due(app: JobsApp) -> list[str]:
    with app.db.connect() as connection:
        return [str(one) for one in connection.scalars(sa.select(table.c.id).where(_needs_attention(app.now())))]


def run(app: JobsApp, key: str) -> None:
    with app.db.begin() as connection:
        if not (subscriber := subscribers.lock(connection, int(key), _needs_attention(app.now()))):
            return
        turn = Turn(app, connection, subscriber)
        if subscriber.status == "paused":
            membership.activate(turn)
        elif subscriber.asked_at:
            membership.pause_for_silence(turn)
        else:
            membership.ask_if_there(turn)
        turn.flush()


JOB = Job("silence", "network", due, run, every=timedelta(minutes=1))
