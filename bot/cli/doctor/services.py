"""Whether Telegram and X accept the credentials. Nothing is polled or sent, so a running bot is not disturbed."""

from collections.abc import Iterator
from typing import Any

from bot.app import App
from bot.channels.channel import ChannelError
from bot.channels.telegram.channel import TelegramChannel
from bot.cli.doctor.finding import Finding
from bot.sources.source import SourceError
from bot.sources.x.api import USER_KEYS, Api
from bot.sources.x.budget import Budget, Payer, XSettings
from bot.sources.x.wire import Answer

_USER_KEYS = ("x_api_key", "x_api_secret", "x_access_token", "x_access_token_secret")


def telegram(app: App) -> Iterator[Finding]:
    if not app.settings.telegram_bot_token:
        remedy = "Ask @BotFather in Telegram for a token, and set TELEGRAM_BOT_TOKEN in .env."
        if app.settings.x_access_token:
            yield Finding("note", "Off: people reach the bot by X DM only.", remedy)
        else:
            yield Finding("problem", "There is no token, so nobody can reach the bot.", remedy)
        return
    try:
        yield Finding("ok", f"The token is that of @{TelegramChannel(app, {}, lambda: None).check_token()}.")
    except ChannelError as error:
        yield Finding("problem", f"It cannot be reached ({error}).", "Check the network and TELEGRAM_API_URL.")


def x(app: App) -> Iterator[Finding]:
    missing = [name.upper() for name in _USER_KEYS if not getattr(app.settings, name)]
    if not missing:
        text = "The four keys for DMs are set. X charges for trying them, so that waits for `quartile run`."
        yield Finding("ok", text)
    elif len(missing) < len(_USER_KEYS):
        yield Finding("problem", f"Not set: {', '.join(missing)}.", f"Set all four of {USER_KEYS}, or none.")
    elif not app.settings.x_bearer_token:
        yield Finding("ok", "Off. Bluesky, Mastodon, feeds and X archives need no key.")
    if app.settings.x_bearer_token:
        yield _bearer_token(app)


def _bearer_token(app: App) -> Finding:
    try:
        # X bills for posts and users read, and this answer has neither.
        Api(app, Budget(app, XSettings.load())).get(Payer(), "/2/usage/tweets", {}, Answer[dict[str, Any]])
    except SourceError as error:
        if error.problem == "credentials":
            return Finding("problem", str(error))
        return Finding("note", f"The token could not be tried. {error}", "Check the network and X_API_URL, or wait.")
    return Finding("ok", "X accepts X_BEARER_TOKEN.")
