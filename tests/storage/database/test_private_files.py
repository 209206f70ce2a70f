"""Who can read the database's files, and what a killed command leaves behind."""

import os
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from bot.app import open_base
from bot.cli.demo.play import SAMPLES
from bot.settings import Settings
from storage.database.backup import back_up
from storage.database.connection import open_database
from storage.database.locks import LeaderLock
from storage.database.scratch import clear_leftovers, scratch_folder
from storage.people import subscribers, visitors

CHAT = "telegram:4242424242"
SIGNALLED = """
import os, sys
from importlib import import_module
from bot.cli.main import main

number, module, name, *sys.argv[1:] = sys.argv[1:]
work = getattr(import_module(module), name)

def signalled(*arguments, **options):
    work(*arguments, **options)
    os.kill(os.getpid(), int(number))

setattr(import_module(module), name, signalled)
main()
"""


@pytest.mark.parametrize("existing", [False, True])
def test_the_files_are_private_in_a_folder_that_is_not(tmp_path, existing):
    tmp_path.chmod(0o755)
    (tmp_path / "link").symlink_to(file := tmp_path / "bot.db")
    with closing(sqlite3.connect(file if existing else ":memory:")) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; CREATE TABLE earlier (one)")
        for one in tmp_path.glob("bot.db*"):
            one.chmod(0o644)
        lock = LeaderLock(database := open_database(f"sqlite:///{tmp_path}/link"))
        assert lock.acquire()
        modes = {one.name: stat.S_IMODE(one.stat().st_mode) for one in tmp_path.glob("bot.db*")}
        lock.release()
        database.dispose()
    assert modes == dict.fromkeys(("bot.db", "bot.db-wal", "bot.db-shm", "bot.db-leader"), 0o600)


@pytest.mark.faults
@pytest.mark.parametrize(
    ("command", "number"),
    [("backup", signal.SIGTERM), *((one, signal.SIGKILL) for one in ("backup", "restore", "move", "digest"))],
)
def test_a_killed_command_leaves_no_copy_past_the_next_start(sqlite_url, tmp_path, clock, monkeypatch, command, number):
    work = tmp_path / "work"
    for name in ("home", "temporary", "elsewhere"):
        (work / name).mkdir(parents=True)
    database = open_database(sqlite_url)
    with database.begin() as connection:
        # More than SQLite's cache holds, so that rows reach the disk before their commit.
        subscribers.add(connection, CHAT, clock(), zone=CHAT * 200_000)
    database.dispose()
    back_up(sqlite_url, saved := tmp_path / "saved.db")
    new, filling = f"sqlite:///{work}/elsewhere/new.db", ["storage.database.backup", "_carry_sequence"]
    url, *words = {
        "backup": [sqlite_url, "os", "fsync", "database", "backup", work / "elsewhere/backup.db"],
        "restore": [new, *filling, "database", "restore", saved],
        "move": [sqlite_url, *filling, "database", "move", new],
        "digest": [sqlite_url, "bot.cli.one_off", "_store", "digest", "sample_you", "--posts", SAMPLES / "posts.jsonl"],
    }[command]
    environment = {"DATABASE_URL": url, "QUARTILE_HOME": str(work / "home"), "TMPDIR": str(work / "temporary")}

    def copies():
        files = (one for one in work.rglob("*") if one.is_file())
        return [one for one in files if CHAT.encode() in one.read_bytes() or b"sample_you" in one.read_bytes()]

    ended = subprocess.run([sys.executable, "-c", SIGNALLED, str(int(number)), *words], env=os.environ | environment)
    assert ended.returncode in (-number, 128 + number)
    assert bool(copies()) == (number == signal.SIGKILL)
    monkeypatch.setattr("tempfile.tempdir", environment["TMPDIR"])
    with open_base(Settings.load(database_url=sqlite_url, quartile_home=work / "home")):
        assert not copies()
    assert not list(work.rglob(".quartile-*"))


def test_a_start_spares_what_is_in_use_or_not_ours_and_clears_what_the_first_release_left(tmp_path):
    for file in (tmp_path / ".quartile-settings/notes", tmp_path / ".quartile-a1b2c3d4/copy.db"):
        file.parent.mkdir()
        file.touch()
    with scratch_folder(tmp_path) as folder:
        (folder / "copy.db").touch()
        clear_leftovers(tmp_path)
        assert {one.name for one in tmp_path.iterdir()} == {".quartile-settings", folder.name}


def test_a_start_removes_the_visitor_of_a_killed_digest_but_not_of_a_running_one(app, make_app, clock):
    with visitors.visit(app.db, app.settings.home) as running:
        with app.db.begin() as connection:
            for chat in (running, "command:killed", CHAT):
                subscribers.add(connection, chat, clock())
        with make_app().db.connect() as connection:
            assert [one.chat for one in subscribers.everyone(connection)] == [running, CHAT]
