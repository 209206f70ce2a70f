"""Ends pauses, and asks, then pauses, subscribers who have given no sign of life."""

from datetime import timedelta

from bot.conversation import limits
from bot.conversation.commands import membership
from bot.conversation.turn import Turn
from bot.jobs.app import JobsApp
from bot.jobs.job import Job
from storage.people import due, subscribers


def _due(app: JobsApp) -> list[str]:
    with app.db.connect() as connection:
        return [str(one) for one in due.inactive(connection, app.now(), limits.SILENCE, limits.TIME_TO_ANSWER)]


def run(app: JobsApp, key: str) -> None:
    with app.db.begin() as connection:
        subscriber = subscribers.lock(connection, int(key))
        if not (
            subscriber and due.inactive(connection, app.now(), limits.SILENCE, limits.TIME_TO_ANSWER, subscriber.id)
        ):
            return
        turn = Turn(app, connection, subscriber)
        if subscriber.status == "paused":
            membership.activate(turn)
        elif subscriber.asked_at:
            membership.pause_for_silence(turn)
        else:
            membership.ask_if_there(turn)
        turn.flush()


JOB = Job("silence", "network", _due, run, every=timedelta(minutes=1))
