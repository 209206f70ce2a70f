"""`quartile worker`."""

from engine.errors import InputError


def worker() -> None:
    """Take on background work for a bot that runs on Postgres. Start one for each spare core, on any machine."""
    from bot.settings import Settings

    settings = Settings.load()
    if not settings.database.lower().startswith("postgres"):
        raise InputError(
            "A worker needs DATABASE_URL to name the bot's Postgres; on SQLite, `quartile run` does it all."
        )

    from bot.runtime.service import service
    from bot.runtime.worker import work
    from bot.wiring import open_app

    with service(settings, open_app) as (app, stopping):
        work(app, stopping)
