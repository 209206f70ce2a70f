import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from bot.cli.knowledge import commands
from bot.knowledge.wikimedia import dump_month
from engine.errors import InputError
from engine.knowledge.base import KnowledgeBase
from tests.servers.wikimedia import langlinks, xml_dump


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("QUARTILE_KNOWLEDGE", str(tmp_path / "out"))
    return lambda *words: CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)


def found(result):
    return [json.loads(line)["key"] for line in result.stdout.splitlines()]


def test_build_update_and_own_entities(run, dump_server, tmp_path):
    dump_server.publish("trwiki", "20200101", {"Almanya": "Bir ülke."}, [(1, "en", "Germany")], lang="tr")
    assert "Downloading trwiki of 2020-01-01 (" in run("build", "TR").stderr
    assert found(run("lookup", "ALMANYA")) == ["Germany"]
    assert "is current" in run("update").stdout

    before = KnowledgeBase.version_in(tmp_path / "out")
    run("add", "Quill Labs", "--type", "organisation", "--alias", "QL", "--alias", "the lab")
    run("add", "almanya", "--alias", "Schland")
    assert KnowledgeBase.version_in(tmp_path / "out") != before

    day = f"{dump_month(datetime.now(UTC).date()):%Y%m%d}"
    dump_server.publish("trwiki", day, {"Almanya": "Bir ülke."}, [(1, "en", "Federal Germany")], lang="tr")
    run("update")
    assert found(run("lookup", "schland")) == found(run("lookup", "Germany")) == ["Federal Germany"]
    base = KnowledgeBase.open(tmp_path / "out")
    assert (base.alias("ql").candidates[0].entity.type, base.aliases_at("the lab opens")) == (
        "Organization",
        ["the lab"],
    )
    assert not list((tmp_path / "out").rglob("*.bz2"))

    run("remove", "quill labs")
    assert "No entity" in run("lookup", "QL").stderr


def test_a_local_dump_finds_its_tables_and_is_never_replaced_by_update(run, tmp_path, monkeypatch):
    dump = tmp_path / "trwiki-20260101-pages-articles.xml"
    dump.write_bytes(xml_dump({"Mustafa Kemal Atatürk": "Asker."}, "trwiki", "tr"))
    (tmp_path / "trwiki-20260101-langlinks.sql.gz").write_bytes(langlinks([(1, "en", "Atatürk")]))
    assert "1 entities" in run("build", dump).stdout
    assert found(run("lookup", "mustafa", "kemal")) == ["Atatürk"]
    monkeypatch.setenv("QUARTILE_WIKIS", "simplewiki")
    with pytest.raises(InputError, match="made from your own files"):
        run("update")


def test_own_entities_need_no_built_base(run):
    run("add", "Quill Labs")
    assert found(run("lookup", "quill-labs")) == ["Quill Labs"]
    assert "wikipedia.org" not in run("lookup", "quill-labs").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("build", "missing.xml.bz2"), "neither a file nor"),
        (("import", "missing"), "not a folder"),
        (("lookup", "Paris"), "no knowledge base"),
        (("update",), "QUARTILE_WIKIS is empty"),
        (("add", "A", "--type", "Animal"), "must be one of"),
        (("add", "A", "--alias", "..."), "needs a letter"),
        (("remove", "A"), "not one of your own"),
    ],
)
def test_mistakes_are_named(run, words, message):
    with pytest.raises(InputError, match=message):
        run(*words)
