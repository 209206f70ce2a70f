"""`quartile run`."""

from engine.errors import InputError


def run() -> None:
    """Run the bot. A second one on the same database stands by, and takes over if the first stops."""
    from bot.settings import Settings

    settings = Settings.load()
    if not settings.has_channel:
        raise InputError("Set TELEGRAM_BOT_TOKEN, in the environment or a .env file, to a token from @BotFather.")
    if settings.quartile_posts and not settings.quartile_posts.is_file():
        raise InputError(f"QUARTILE_POSTS names {settings.quartile_posts}, which is not a file.")

    from bot.channels.registry import channels
    from bot.runtime.leader import serve
    from bot.runtime.service import service
    from bot.wiring import open_app

    with service(settings, open_app) as (app, stopping):
        # A standby should report bad settings now, not when it is needed.
        channels(app)
        serve(app, stopping)
