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

    before = KnowledgeBase.open(tmp_path / "out").version
    run("add", "Quill Labs", "--type", "organisation", "--alias", "QL", "--alias", "the lab")
    run("add", "almanya", "--alias", "Schland")
    assert KnowledgeBase.open(tmp_path / "out").version != before

    day = f"{dump_month(datetime.now(UTC).date()):%Y%m%d}"
    dump_server.publish("trwiki", day, {"Almanya": "Bir ülke."}, [(1, "en", "Federal Germany")], lang="tr")
    run("update")
    assert found(run("lookup", "schland")) == found(run("lookup", "Germany")) == ["Federal Germany"]
    base = KnowledgeBase.open(tmp_path / "out")
    assert base.alias("ql").candidates[0].entity.type == "Organization"
    assert base.has_alias("the lab")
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


def meaning(run, name):
    return json.loads(run("lookup", name).stdout.splitlines()[0])


def test_templates_as_editors_write_them_keep_the_article_and_give_its_type(run, tmp_path):
    english = {
        "Night Ferry (film)": "{{Italic disambiguation}}\nNight Ferry is a 1999 drama film.",
        "The Moths": "{{Infobox Musical artist\n| name = The Moths}}\nThe Moths are a rock band from Wessex.",
    }
    (tmp_path / "enwiki.xml").write_bytes(xml_dump(english))
    (tmp_path / "trwiki.xml").write_bytes(xml_dump({"Kuzeyköy": "{{Yerleşim bilgi kutusu | ad = x}}"}, "trwiki", "tr"))
    run("build", tmp_path / "enwiki.xml", tmp_path / "trwiki.xml", "--threads", 1)
    types = [meaning(run, name)["type"] for name in ("Night Ferry", "Kuzeyköy", "The Moths")]
    assert types == ["Product", "Location", "Organization"]


ENTITIES = "key\ttype\tpopularity\tdescription\nİzmir\tLocation\t3000\tA port city\nQuill\t\t7\t\n"
ALIASES = "alias\tkey\tcount\nSmyrna\tİzmir\t100\n"


def import_changed(run, folder, old, new):
    for name, text in (("entities", ENTITIES), ("aliases", ALIASES)):
        (folder / f"{name}.tsv").write_text(text.replace(old, new), encoding="utf-8")
    run("import", folder, "--threads", 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("İzmir\t100", "I\u0307zmir\t100"),
        ("İzmir\tLocation", "I\u0307zmir\tLocation"),
        ("\t100", "\t100.0"),
        ("\t100", "\t1.00E+02"),
        ("A port city", "A\xa0port city"),
        ("A port city", '"A port\ncity"'),
        ("A port city", '"A\r\nport\n\ncity"'),
        ("\t7\t", '\t7\t"An unclosed quote'),
        ("3000\tA port city\n", "3000\tA port city\nInk\t\t2.125\nNib\t\t0.5\nTotal\tOrganization\t5\n"),
    ],
)
def test_tables_saved_another_way_give_the_clean_result(run, tmp_path, old, new):
    import_changed(run, tmp_path, old, new)
    found = meaning(run, "Smyrna")
    facts = [found[name] for name in ("key", "links", "popularity", "description")]
    assert facts == ["İzmir", 100, 3000, "A port city"]
    assert meaning(run, "Quill")["popularity"] == 7


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3000", "3.000", "line 2: The point in 3.000 may mark thousands or decimals: write 3000 or 3.0000"),
        (ALIASES, "", "aliases.tsv is empty"),
        ("3000", "3,000", "line 2: The popularity '3,000' must be a number"),
        ("\t100", "\t3.000", "line 2: The count '3.000' must be a whole number, 0 or more, with no separator"),
        ("\t7\t\n", "\t7\t\nTotal\t\t3007\t\n", "line 4: It looks like a row of totals"),
        ("\t100\n", "\t100\nToplam\t\t100\n", "line 3: It looks like a row of totals"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_the_cause(run, tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        import_changed(run, tmp_path, old, new)
