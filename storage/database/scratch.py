"""Private folders for passing copies of people's data, and the removal of those that a killed process left."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree

import sqlalchemy as sa
from filelock import FileLock, Timeout

from engine.errors import InputError
from storage.database.connection import connect, sqlite_url
from storage.database.wiping import empty_log

COPY = "copy.db"
_PREFIX, _LOCK, _NOTE = ".quartile-", ".in-use", ".writing-to"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """In the system's temporary folder by default. Its lock ends with the process, however that ends."""
    parent = parent or Path(tempfile.gettempdir())
    if not parent.is_dir():
        raise InputError(f"There is no folder {parent}.")
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder, FileLock(Path(folder, _LOCK)):
        yield Path(folder)


def is_in_use(folder: Path) -> bool:
    if not (folder / _LOCK).exists():
        return False
    try:
        with FileLock(folder / _LOCK, blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def writing_to(place: Path, home: Path) -> Iterator[None]:
    """Leaves word for the next start of a folder with scratch in it, or an SQLite file being filled, outside home."""
    with scratch_folder(home) as folder:
        (folder / _NOTE).write_bytes(bytes(place.absolute()))
        yield


def clear_leftovers(home: Path) -> None:
    """Every command that opens the database begins with this."""
    _clear(home, is_home=True)
    _clear(Path(tempfile.gettempdir()))


def _clear(parent: Path, is_home: bool = False) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        # Another user's folder, or one that another process is clearing.
        with suppress(OSError):
            names = {file.name for file in folder.iterdir()}
            # One that holds only its lock may be just beginning. Release 0.1.0 left a copy with no lock.
            if names & {_LOCK, COPY} and names != {_LOCK} and not folder.is_symlink() and not is_in_use(folder):
                place = (folder / _NOTE).read_bytes() if _NOTE in names and is_home else b""
                rmtree(folder)
                if place:
                    _clear_place(Path(os.fsdecode(place)))


def _clear_place(place: Path) -> None:
    if place.is_file():
        # Rows that were never committed lie in its log.
        database = connect(sqlite_url(place))
        with suppress(sa.exc.DBAPIError):
            empty_log(database)
        database.dispose()
    else:
        _clear(place)
