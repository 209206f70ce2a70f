"""The channels that `bot.wiring` has plugged in."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.app import App
from bot.channels.channel import Channel, Features


@dataclass(frozen=True)
class ChannelKind:
    load: Callable[[], Channel]
    features: Features
    """Known without the channel's credentials, which a worker that composes digests need not have."""
    is_on: bool = True


@dataclass(eq=False)
class ChannelsApp(App):
    channel_kinds: dict[str, ChannelKind]
    """By the prefix of their chats, those that are switched off included."""


def channels(app: ChannelsApp) -> dict[str, Channel]:
    """Those that are switched on, by name."""
    return {name: kind.load() for name, kind in app.channel_kinds.items() if kind.is_on}


def add(app: ChannelsApp, channel: Channel) -> None:
    """For a channel that no setting turns on, such as the terminal."""
    app.channel_kinds[channel.name] = ChannelKind(lambda: channel, channel.features)


def channel_of(app: ChannelsApp, chat: str) -> Channel:
    return channels(app)[chat.partition(":")[0]]


def features_of(app: ChannelsApp, chat: str) -> Features:
    """The defaults for a chat whose channel this process lacks, such as another process's terminal."""
    kind = app.channel_kinds.get(chat.partition(":")[0])
    return kind.features if kind else Features()
