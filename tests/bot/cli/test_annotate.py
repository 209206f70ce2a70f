import json
import subprocess
import sys
from pathlib import Path

import pytest

from engine.knowledge.tables import import_tables

POSTS = [{"id": "a", "text": "🎉 Barack Obama and Maria Olsen spoke"}, {"id": 7, "text": "", "lang": None}]


def annotate(*arguments, posts=""):
    command = [Path(sys.executable).with_name("quartile"), "annotate", *arguments]
    return subprocess.run(command, input=posts, capture_output=True, encoding="utf-8")


def lines(posts):
    return "".join(json.dumps(post) + "\n" for post in posts)


@pytest.fixture(scope="module")
def knowledge(tmp_path_factory):
    tables, out = tmp_path_factory.mktemp("tables"), tmp_path_factory.mktemp("knowledge")
    (tables / "entities.tsv").write_text("key\ttype\tpopularity\nBarack Obama\tPerson\t900\n")
    import_tables(tables, out)
    return out


OBAMA = {
    "start": 2,
    "end": 14,
    "type": "Person",
    "link": "Barack Obama",
    "wikipedia": "https://en.wikipedia.org/wiki/Barack_Obama",
    "dbpedia": "http://dbpedia.org/resource/Barack_Obama",
}
OLSEN = {"start": 19, "end": 30, "type": "Person", "nil": "#mariaolsen"}


@pytest.mark.parametrize(
    ("options", "entities"),
    [([], [OBAMA, OLSEN]), (["--threads", "2"], [OBAMA, OLSEN]), (["--method", "segment"], [OBAMA])],
)
def test_a_line_per_post(knowledge, options, entities):
    result = annotate("-", "--knowledge", knowledge, *options, posts=lines(POSTS))
    assert (result.returncode, result.stderr) == (0, "")
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"id": "a", "entities": entities},
        {"id": 7, "entities": []},
    ]


def test_it_works_before_there_is_a_knowledge_base():
    first = json.loads(annotate("-", posts=lines(POSTS)).stdout.splitlines()[0])
    assert [entity["nil"] for entity in first["entities"]] == ["#barackobama", "#mariaolsen"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-", "--threads", "2"], "line 3"),
        (["-", "--method", "segment"], "needs a knowledge base"),
        (["-", "--knowledge", "nowhere"], "no knowledge base in nowhere"),
        (["missing.jsonl"], "missing.jsonl"),
    ],
)
def test_bad_input_gets_one_sentence(arguments, cause):
    result = annotate(*arguments, posts=lines([*POSTS, {"id": "b"}]))
    assert result.returncode == 2
    [sentence] = result.stderr.splitlines()
    assert cause in sentence
