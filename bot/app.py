"""What every layer is given. Higher layers extend it with their own services, and `bot.wiring` builds them all."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.settings import Settings
from engine.errors import InputError
from storage.database.connection import open_database
from storage.database.scratch import clear_leftovers
from storage.people import visitors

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


def prepare_home(settings: Settings) -> None:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create QUARTILE_HOME at {settings.home}: {error.strerror}.") from error
    clear_leftovers(settings.home)


@contextmanager
def open_base(settings: Settings, now: Clock = system_clock) -> Iterator[App]:
    prepare_home(settings)
    db = open_database(settings.database)
    with ExitStack() as closing:
        closing.callback(db.dispose)
        visitors.remove_abandoned(db, settings.home)
        yield App(settings, db, now, closing)
