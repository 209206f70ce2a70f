"""What a process's handlers and jobs share."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import RLock
from typing import Any, TypeVar, cast

import sqlalchemy as sa

from bot.settings import Settings
from engine.errors import InputError
from storage.database.connection import open_database

T = TypeVar("T")
Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(eq=False)
class App:
    settings: Settings
    db: sa.Engine
    now: Clock = system_clock
    closing: ExitStack = field(default_factory=ExitStack)
    """Closes, when the process ends, what is entered on it."""
    _parts: dict[object, Any] = field(default_factory=dict)
    _lock: RLock = field(default_factory=RLock)

    def part(self, make: Callable[["App"], T]) -> T:
        """This process's one `make(app)`, made on first use so that a process loads only what its work needs."""
        if make not in self._parts:
            with self._lock:
                if make not in self._parts:
                    self._parts[make] = make(self)
        return cast(T, self._parts[make])


@contextmanager
def open_app(settings: Settings, now: Clock = system_clock) -> Iterator[App]:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create QUARTILE_HOME at {settings.home}: {error.strerror}.") from error
    app = App(settings, open_database(settings.database), now)
    with app.closing:
        app.closing.callback(app.db.dispose)
        yield app
