"""The services that a conversation draws on."""

from dataclasses import dataclass

from bot.channels.registry import ChannelsApp
from bot.conversation.rendering.titles import Titles
from bot.digests.app import DigestsApp


@dataclass(eq=False)
class ChatApp(DigestsApp, ChannelsApp):
    titles: Titles
