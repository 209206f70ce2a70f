"""Telegram, through python-telegram-bot."""

from bot.channels.channel import Features

FEATURES = Features(buttons=True, edits=True, files=True)
