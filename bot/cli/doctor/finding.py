"""What a check reports."""

from bot.alerts import Finding

__all__ = ["Finding"]
