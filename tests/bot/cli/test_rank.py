import json

import pytest

from bot.cli.rank import rank
from engine.errors import InputError
from engine.ranking.methods import Method


def line(key, author, day, text, **fields):
    return {"id": key, "author": author, "created_at": f"2024-05-{day:02}T12:00:00Z", "text": text, **fields}


HISTORY = [
    *(line(f"h{n}", "Me", 1 + n, f"Comet note {n}", repost_of={"id": f"o{n}", "author": "Ada"}) for n in range(3)),
    line("cheese", "cy", 3, "A ripe camembert with fresh bread"),
]
CANDIDATES = [
    line("a1", "ada", 8, "Back from a long walk"),
    line("b1", "bo", 8, "The best camembert and bread in town"),
    line("m1", "me", 8, "My own words"),
    line("b2", "bo", 9, "Trains are late again"),
    line("r2", "cy", 9, "Hello from afar", repost_of={"id": "elsewhere", "author": "di"}),
]


@pytest.fixture
def run(tmp_path, capsys):
    def run(readers="Me\n", ratings=None, candidates=CANDIDATES, **options):
        def write(name, rows):
            (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
            return tmp_path / name

        (tmp_path / "readers").write_bytes(readers.encode())
        files = (write("history", HISTORY), write("candidates", candidates), tmp_path / "readers")
        rank(*files, ratings and write("ratings", ratings), **options)
        return [json.loads(row) for row in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize("method", Method)
def test_gives_each_reader_and_day_that_days_posts_but_their_own(run, method):
    lists = [(row["reader"], row["day"], set(row["posts"])) for row in run(method=method)]
    assert lists == [("Me", "2024-05-08", {"a1", "b1"}), ("Me", "2024-05-09", {"b2", "r2"})]


def test_follows_ties_and_ratings_of_that_reader_alone(run):
    rows = run("\ufeff@me\r\n\r\n eve \r\nME\r\n", [{"reader": "Eve", "post": "cheese", "rating": 3}], top=1)
    assert [(row["reader"], row["posts"]) for row in rows[:2]] == [("@me", ["a1"]), ("eve", ["b1"])]


def test_a_days_list_does_not_depend_on_later_days(run):
    fans = [line(f"x{n}", "me", 9, "Trains!", repost_of={"id": f"y{n}", "author": "bo"}) for n in range(30)]
    assert run(candidates=CANDIDATES + fans)[0] == run()[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ratings": [{"reader": "me", "post": "nowhere", "rating": 3}]}, "line 1: the rated post nowhere is not in"),
        ({"ratings": [{"reader": "me", "post": "cheese", "rating": 4}]}, "line 1: .*<= 3"),
        ({"readers": "me\nada bo\n"}, "line 2: expected one reader"),
        ({"readers": "\n"}, "names no reader"),
    ],
)
def test_bad_input_names_its_cause(run, given, message):
    with pytest.raises(InputError, match=message):
        run(**given)
