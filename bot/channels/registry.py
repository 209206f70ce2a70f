"""The channels that the settings turn on."""

from bot.app import App
from bot.channels.channel import Channel, Features

# Known without a channel's credentials, which a worker that composes digests need not have.
FEATURES = {"telegram": Features(buttons=True, edits=True, files=True), "x": Features()}


def channels(app: App) -> dict[str, Channel]:
    """By name."""
    return app.part(_configured)


def add(app: App, channel: Channel) -> None:
    """For a channel that no setting turns on, such as the terminal."""
    channels(app)[channel.name] = channel


def channel_of(app: App, chat: str) -> Channel:
    return channels(app)[chat.partition(":")[0]]


def features_of(app: App, chat: str) -> Features:
    return FEATURES.get(chat.partition(":")[0]) or channel_of(app, chat).features


def _configured(app: App) -> dict[str, Channel]:
    found: list[Channel] = []
    if app.settings.telegram_bot_token:
        from bot.channels.telegram.channel import TelegramChannel

        found.append(TelegramChannel(app))
    if app.settings.x_access_token:
        from bot.channels.x_dm import XDirectMessages

        found.append(XDirectMessages(app))
    return {channel.name: channel for channel in found}
