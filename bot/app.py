"""What every layer is given. Higher layers extend it with their own services, and `bot.wiring` builds them all."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.settings import Settings

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(eq=False)
class App:
    settings: Settings
    db: sa.Engine
    now: Clock
    closing: ExitStack
    """Closes, when the process ends, what is entered on it."""
