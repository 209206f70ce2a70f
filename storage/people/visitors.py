"""The passing subscriber that `quartile digest` adds to the bot's database, to read a paid source within its budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from storage.database.scratch import is_in_use, scratch_folder
from storage.people.subscribers import subscribers

PREFIX = "command:"


@contextmanager
def visit(database: sa.Engine, home: Path) -> Iterator[str]:
    """The visitor's chat. It names a folder whose lock shows that the command is alive."""
    with scratch_folder(home) as folder:
        (folder / "visit").touch()
        try:
            yield (chat := f"{PREFIX}{folder.name}")
        finally:
            _remove(database, [chat])


def remove_abandoned(database: sa.Engine, home: Path) -> None:
    """Those of commands that were killed."""
    with database.connect() as connection:
        chats = connection.scalars(sa.select(subscribers.c.chat).where(subscribers.c.chat.startswith(PREFIX))).all()
    if abandoned := [chat for chat in chats if not is_in_use(home / chat.removeprefix(PREFIX))]:
        _remove(database, abandoned)


def _remove(database: sa.Engine, chats: list[str]) -> None:
    with database.begin() as connection:
        connection.execute(subscribers.delete().where(subscribers.c.chat.in_(chats)))
