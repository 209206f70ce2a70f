"""Whether the services accept the credentials. Nothing is polled or sent, so a running bot is not disturbed."""

from collections.abc import Iterator

from bot.alerts import Finding
from bot.app import App
from bot.channels.channel import ChannelError
from bot.channels.telegram.channel import TelegramChannel
from bot.sources.registry import SourceKind


def telegram(app: App) -> Iterator[Finding]:
    if not app.settings.telegram_bot_token:
        remedy = "Ask @BotFather in Telegram for a token, and set TELEGRAM_BOT_TOKEN in .env."
        if app.settings.has_channel:
            yield Finding("note", "Off: people reach the bot by direct message only.", remedy)
        else:
            yield Finding("problem", "There is no token, so nobody can reach the bot.", remedy)
        return
    try:
        yield Finding("ok", f"The token is that of @{TelegramChannel(app, {}, lambda: None).check_token()}.")
    except ChannelError as error:
        yield Finding("problem", f"It cannot be reached ({error}).", "Check the network and TELEGRAM_API_URL.")


def paid_source(kind: SourceKind) -> Iterator[Finding]:
    yield from kind.load_paid().check_keys()
