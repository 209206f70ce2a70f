import json
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from bot.cli import one_off
from bot.cli.demo.play import SAMPLES
from engine.posts import Account
from storage.people import subscribers

POSTS = SAMPLES / "posts.jsonl"


def quartile(*arguments, **options):
    command = [Path(sys.executable).with_name("quartile"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_an_author_in_the_files_gets_others_posts_with_reasons():
    result = quartile("digest", "@Sample_You", "--posts", POSTS, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    cards = [json.loads(line) for line in result.stdout.splitlines()]
    texts = [json.loads(line)["text"] for line in POSTS.read_text(encoding="utf-8").splitlines()]
    assert 4 <= len(cards) <= 10
    assert all(card["why"] and card["author"] != "sample_you" and card["id"] for card in cards)
    assert all(any(card["text"].startswith(text) for text in texts) for card in cards)


def test_an_archive_seeds_the_profile(shared):
    archive = shared / "data/archives/twitter-2024-alrocar.zip"
    text = "ClickHouse makes real-time analytics in SQL fast, and Tinybird turns its queries into APIs."
    fitting = {"id": "db", "author": "sample_tables", "created_at": "2026-03-10T06:00:00Z", "text": text, "lang": "en"}
    coloured = f"{POSTS.read_text(encoding='utf-8')}{json.dumps(fitting)}".replace('.", "lang"', r'.\u001b[2J", "lang"')
    result = quartile("digest", archive, "--posts", "-", input=coloured)
    assert "ClickHouse" in result.stdout and "[2J" in result.stdout
    assert "\x1b" not in result.stdout
    assert result.returncode == 0
    assert "Why: " in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody", "--posts", POSTS], "no account nobody"),
        (["ada", "--post", POSTS], "No such option"),
        ([], "Missing argument"),
        (["ada", "--posts", "absent.jsonl"], "Cannot read absent.jsonl"),
        (["sample_you", "--posts", POSTS, "--knowledge", "absent"], "absent"),
    ],
)
def test_bad_input_gets_one_sentence(arguments, cause):
    result = quartile("digest", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_help_loads_nothing_heavy():
    program = "import sys, bot.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "sqlalchemy", "pydantic", "telegram", "httpx"}.intersection(loaded)


def test_an_ascii_locale_costs_only_the_letters_that_it_lacks(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    result = quartile("digest", "sample_you", "--posts", POSTS)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Why: " in result.stdout


@pytest.mark.both_databases
def test_an_interrupted_write_leaves_no_visitor_in_the_bots_database(make_app):
    def interrupt(cursor, statement, parameters, context):
        cursor.execute(statement, parameters)
        raise KeyboardInterrupt

    def write():
        with one_off._visiting(app, one_off._Profile(Account("file:ada", "ada"))) as visitor:
            sa.event.listen(app.db, "do_execute", interrupt, once=True)
            with app.db.begin() as connection:
                subscribers.lock(connection, visitor.id)

    app = make_app()
    with pytest.raises(KeyboardInterrupt):
        write()
    with app.db.connect() as connection:
        assert not subscribers.everyone(connection)
