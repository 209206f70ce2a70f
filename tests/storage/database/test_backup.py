import datetime as dt
import sqlite3
import stat
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from bot.cli.database import commands
from engine.errors import InputError
from storage.database import backup as transfer
from storage.database.backup import back_up, move, restore
from storage.database.connection import all_tables, connect, open_database
from storage.database.locks import LeaderLock
from storage.people import subscribers
from tests.conftest import postgres_database

pytestmark = pytest.mark.both_databases

NOW = dt.datetime(2026, 3, 10, 12, tzinfo=dt.UTC)
SAMPLES = {
    sa.Boolean: lambda number: number == 1,
    sa.Integer: lambda number: number,
    sa.Float: lambda number: number / 3,
    sa.Text: lambda number: f"İzmir {number} 🚀\t\\N\r\n'%s",
    sa.LargeBinary: lambda number: bytes([0, 255, 92, number]),
    sa.DateTime: lambda number: NOW.replace(microsecond=number, tzinfo=None),
    sa.Date: lambda number: dt.date(2026, 3, number),
    sa.Time: lambda number: dt.time(8, number),
}


@contextmanager
def connected(url):
    database = connect(url)
    try:
        with database.begin() as connection:
            yield connection
    finally:
        database.dispose()


def stored_tables():
    for table in all_tables().sorted_tables:
        yield table, sa.table(table.name, *(sa.column(c.name, getattr(c.type, "impl", c.type)) for c in table.c))


def fill(url):
    """Two rows in every table, the second with every NULL that it may have, and a subscriber who has left."""
    with connected(url) as connection:
        for table, stored in stored_tables():
            for number in (1, 2):
                row = {
                    column.name: next(make(number) for kind, make in SAMPLES.items() if isinstance(column.type, kind))
                    for column, declared in zip(stored.c, table.c, strict=True)
                    if declared is not table.autoincrement_column and (number == 1 or not declared.nullable)
                }
                connection.execute(stored.insert(), row)
        subscribers.remove(connection, subscribers.add(connection, "telegram:3", NOW).id)
    return url


def contents(url):
    with connected(url) as connection:
        return {table.name: set(connection.execute(sa.select(stored))) for table, stored in stored_tables()}


def next_subscriber(url):
    with connected(url) as connection:
        return subscribers.add(connection, "telegram:4", NOW).id


@pytest.fixture(params=["sqlite", "postgres"])
def new_url(request, tmp_path):
    """A database with no tables yet."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'new.db'}"
    else:
        with postgres_database() as url:
            yield url


@pytest.fixture
def backup(sqlite_url, tmp_path):
    back_up(fill(sqlite_url), file := tmp_path / "backup.db")
    return file


def test_a_backup_restores_every_row_and_counter_on_either_database(database_url, new_url, tmp_path):
    before = contents(fill(database_url))
    back_up(database_url, file := tmp_path / "my backup?.db")
    saved = file.read_bytes()
    counts = restore(file, new_url, tmp_path)
    assert contents(new_url) == before
    assert counts == dict.fromkeys(before, 2)
    assert next_subscriber(new_url) == 4
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (saved, 0o600)
    assert not list(tmp_path.glob(".quartile-*"))
    open_database(new_url).dispose()


def test_a_move_from_sqlite_to_postgres(sqlite_url, postgres_url):
    before = contents(fill(sqlite_url))
    move(sqlite_url, postgres_url)
    assert contents(postgres_url) == contents(sqlite_url) == before
    assert next_subscriber(postgres_url) == 4


def test_a_backup_is_of_one_moment_while_the_bot_writes(postgres_url, tmp_path, monkeypatch):
    before, copy = contents(fill(postgres_url)), transfer._copy

    def copy_and_write(table, source, target):
        with connected(postgres_url) as bot:
            subscribers.remove(bot, 1)
        return copy(table, source, target)

    monkeypatch.setattr(transfer, "_copy", copy_and_write)
    back_up(postgres_url, tmp_path / "backup.db")
    assert contents(f"sqlite:///{tmp_path / 'backup.db'}") == before != contents(postgres_url)


def test_a_backup_has_what_a_running_bot_has_committed_and_no_more(sqlite_url, tmp_path):
    with connected(sqlite_url) as bot:
        bot.execute(sa.select(subscribers.subscribers))
        next_subscriber(sqlite_url)
        subscribers.add(bot, "telegram:5", NOW)
        back_up(sqlite_url, tmp_path / "backup.db")
    assert [row.chat for row in contents(f"sqlite:///{tmp_path / 'backup.db'}")["subscribers"]] == ["telegram:4"]


def test_a_target_with_rows_is_refused_untouched(database_url, tmp_path):
    next_subscriber(database_url)
    before = contents(database_url)
    back_up(database_url, file := tmp_path / "backup.db")
    with pytest.raises(InputError, match="not empty"):
        restore(file, database_url, tmp_path)
    with pytest.raises(InputError, match="not empty"):
        move(database_url, database_url)
    with pytest.raises(InputError, match="exists already"):
        back_up(database_url, file)
    assert contents(database_url) == before


def test_a_failure_midway_leaves_the_target_empty_for_another_try(backup, new_url, tmp_path):
    with closing(sqlite3.connect(backup, isolation_level=None)) as edited:
        edited.execute("UPDATE ties SET subscriber_id = 99 WHERE subscriber_id = 1")
        with pytest.raises(InputError, match=r"(?i)foreign key"):
            restore(backup, new_url, tmp_path)
        assert not any(contents(new_url).values())
        edited.execute("UPDATE ties SET subscriber_id = 1 WHERE subscriber_id = 99")
    assert restore(backup, new_url, tmp_path)["ties"] == 2


def test_nothing_moves_from_under_a_running_bot(sqlite_url, tmp_path):
    lock = LeaderLock(connect(sqlite_url))
    assert lock.acquire()
    with pytest.raises(InputError, match="stop it first"):
        move(sqlite_url, f"sqlite:///{tmp_path / 'new.db'}")
    lock.release()


def test_a_newer_releases_database_is_refused(backup, tmp_path):
    with closing(sqlite3.connect(backup, isolation_level=None)) as edited:
        edited.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer Quartile"):
        restore(backup, f"sqlite:///{tmp_path / 'new.db'}", tmp_path)
    with pytest.raises(InputError, match="newer Quartile"):
        move(f"sqlite:///{backup}", f"sqlite:///{tmp_path / 'new.db'}")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(b""), "not a backup"),
        (lambda file: file.write_text("-- PostgreSQL database dump\n" * 9), "not a database"),
        (lambda file: file.write_bytes(file.read_bytes()[:50_000]), "malformed|damaged"),
        (Path.unlink, "No such file"),
    ],
    ids=["empty", "another format", "cut off", "missing"],
)
def test_a_bad_backup_is_refused_before_the_target_is_made(backup, tmp_path, spoil, cause):
    spoil(backup)
    with pytest.raises(InputError, match=cause):
        restore(backup, f"sqlite:///{tmp_path / 'new.db'}", tmp_path)
    assert not (tmp_path / "new.db").exists()


def test_a_mistyped_source_gives_no_empty_backup(tmp_path):
    with pytest.raises(InputError, match="no database at"):
        back_up(f"sqlite:///{tmp_path / 'typo.db'}", tmp_path / "backup.db")
    assert not list(tmp_path.iterdir())


def test_the_commands(sqlite_url, tmp_path):
    def run(*arguments, **environment):
        return CliRunner().invoke(commands, arguments, env=environment, catch_exceptions=False).output

    file, home, moved = str(tmp_path / "backup.db"), str(tmp_path / "new/home"), f"sqlite:///{tmp_path / 'moved.db'}"
    assert "Backed up" in run("backup", file, DATABASE_URL=fill(sqlite_url))
    assert "subscribers: 2" in run("restore", file, QUARTILE_HOME=home)
    assert "Set DATABASE_URL" in run("move", moved, QUARTILE_HOME=home)
    assert contents(moved) == contents(sqlite_url)
