import bz2
import shutil
from collections import Counter
from contextlib import closing

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.knowledge import takeovers
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.dumps import builder
from engine.knowledge.dumps import xml_dump as reader
from engine.knowledge.dumps.builder import build
from engine.knowledge.dumps.counting import LEAST_COUNTS, Sample
from engine.knowledge.dumps.sql_dump import read_table
from engine.knowledge.dumps.words import split_words
from engine.knowledge.manifest import HISTORY_FILE, read_manifest
from engine.knowledge.values import Kind, NgramCounts
from engine.knowledge.versions import publish, scratch_space
from tests.servers.wikimedia import langlinks, page_props, sql_dump, xml_dump

ENGLISH = {
    "Paris": "{{Infobox settlement}}\n'''Paris''' is the capital of [[france]]. [[Category:Capitals]]",
    "France": "France is a country. See [[Paris]], [[Lutetia|Paris]] [[Paris#Sights|the_sights]] [[Atlantis]].",
    "Paris (band)": "{{Infobox band}}\nThey love Paris and New York. New York is far. O New York, o NEW YORK!",
    "Paris (disambiguation)": "It may mean:\n* [[Paris]], in [[France]]\n* [[Paris (band)]]\n{{disambiguation}}",
    "Lutetia": "#REDIRECT Old Paris",
    "Old Paris": "#REDIRECT Paris#History",
    "Loop": "#REDIRECT Pool",
    "Pool": "#REDIRECT Loop",
    "Talk:Paris": "Chatter about [[France|gossip]].",
    "Association football": "Association football is a sport.",
    "Football": "Football is a family of games.",
}
TURKISH = {
    "Fransa": "Fransa bir ülkedir. Çok güzel, çok büyük, ÇOK IŞIKLI, ışıklı. [[istanbul]]'dan uzak. [[Sınıf:Ülkeler]]",
    "İstanbul": "{{Yerleşim bilgi kutusu}}\nBir şehir. [[Fransa|Fransız]] lisesi var.",
    "Frenk ili": "#REDIRECT Fransa",
    "Paris": "Bir şehir.",
    "Ay": "* [[Fransa]]",
    "Paris tarihi": "Uzun.",
}


def built(folder, files, **options):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    build([folder / name for name in files], folder / "out", **options)
    return KnowledgeBase.open(folder / "out")


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    files = {
        "trwiki-1-pages.xml": xml_dump(TURKISH, "trwiki", "tr", "Sınıf"),
        "trwiki-1-langlinks.sql.gz": langlinks([(1, "de", "Frankreich"), (1, "en", "France"), (6, "en", "Paris#Old")]),
        "trwiki-1-page_props.sql.gz": page_props([(4, "wikibase_item", "Q90"), (5, "disambiguation", "")]),
        "enwiki-1-pages.xml.bz2": bz2.compress(xml_dump(ENGLISH)),
        "enwiki-1-page_props.sql.gz": page_props([(1, "wikibase_item", "Q90")]),
        "simplewiki-1-pages.xml": xml_dump({"Football": "[[Football|Footy]]", "Old town": "Old."}, "simplewiki"),
        "simplewiki-1-langlinks.sql.gz": langlinks([(1, "en", "Association football"), (2, "en", "Old Paris")]),
    }
    return built(tmp_path_factory.mktemp("dumps"), files)


def keys(base, alias):
    return [candidate.entity.key for candidate in base.alias(alias).candidates]


def test_only_articles_become_entities(base):
    assert len(base) == 7
    assert not any(map(base.entity, ("Talk:Paris", "Paris (disambiguation)", "Loop", "Atlantis", "tr:Ay")))
    assert base.alias("gossip") is None


def test_links_are_counted_through_redirect_chains_and_sections(base):
    best = base.alias("paris").candidates[0]
    assert (best.entity.key, best.count) == ("Paris", 3)
    assert base.current_key("Lutetia") == "Paris"
    assert keys(base, "the sights") == ["Paris"]
    assert base.related("Paris") == ["France"]
    assert base.entity("Paris").popularity > base.entity("Paris (band)").popularity


def test_disambiguation_pages_give_only_their_meanings(base):
    assert base.alias("paris").ambiguous
    assert base.alias("ay").ambiguous
    assert keys(base, "paris") == ["Paris", "Paris (band)"]
    assert Kind.DISAMBIGUATION in base.alias("paris").candidates[1].kinds


def test_types_descriptions_and_categories(base):
    assert [base.entity(key).type for key in ("Paris", "Paris (band)", "France", "tr:İstanbul")] == [
        *("Location", "Organization", "Location", "Location")
    ]
    assert base.description("Paris") == "Paris is the capital of france."
    assert (base.categories("Paris"), base.categories("France")) == (["Capitals"], ["tr:Ülkeler"])


def test_languages_join_by_langlinks_or_wikidata_item(base):
    assert keys(base, "fransa") == keys(base, "frenk ili") == keys(base, "fransiz") == ["France"]
    assert (base.current_key("tr:Paris"), base.title("France", "tr")) == ("Paris", "Fransa")
    assert base.current_key("tr:Paris tarihi") == "tr:Paris tarihi"
    assert "tr:İstanbul" in base.related("France")


def test_simple_english_titles_lead_to_the_english_article(base):
    assert keys(base, "footy") == ["Association football"]
    assert (base.current_key("Football"), base.current_key("Old town")) == ("Football", "Paris")


def test_ngrams_capitalisation_spellings_and_link_probability(base):
    assert base.ngrams("en").get("new york") == NgramCounts(4, 3, 3, 1)
    assert base.ngrams("tr").spellings("cok") == [("çok", 3)]
    assert base.ngrams("tr").spellings("isikli") == [("ışıklı", 2)]
    assert base.link_probability("paris", "en") == pytest.approx(3 / 4)


@given(st.lists(st.sampled_from(["a", "b", "A", ",", "a b a"]), max_size=80))
def test_ngram_counts_equal_brute_force(words):
    sample, text = Sample("en"), " ".join(words)
    sample.add(split_words(text, "en"))
    runs = [run.split() for run in text.lower().split(",")]
    every = Counter(" ".join(run[i : i + n]) for run in runs for n in range(1, 6) for i in range(len(run) - n + 1))
    expected = {ngram: count for ngram, count in every.items() if count >= LEAST_COUNTS[ngram.count(" ")]}
    assert {row[0]: int(row[1]) for row in (line.split("\t") for line in sample.rows())} == expected


def test_link_probability_allows_for_the_sample(tmp_path, monkeypatch):
    dump = xml_dump({"Elm": "A tree."} | {f"Page {n}": "The [[elm]], an elm, one elm, that elm." for n in range(400)})
    monkeypatch.setattr(builder, "SAMPLE_BYTES", len(dump) // 5)
    base = built(tmp_path, {"dump.xml": dump})
    assert base.ngrams("en").count("elm") == pytest.approx(320, rel=0.05)
    assert base.link_probability("elm", "en") == pytest.approx(0.25, rel=0.05)


def test_processes_and_chunks_do_not_change_the_result(tmp_path, monkeypatch):
    alone = built(tmp_path, {"dump.xml": xml_dump(ENGLISH)}).version
    monkeypatch.setattr("engine.knowledge.dumps.pages.PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(reader, "CHUNK_BYTES", 100)
    monkeypatch.setattr(reader, "LONGEST_HEADER", 400)
    assert built(tmp_path, {"dump.xml": xml_dump(ENGLISH)}, threads=2).version == alone


def test_a_page_that_moves_without_a_redirect_is_followed_through_later_versions(tmp_path):
    for title in ("Moth", "Moth (band)", "The Moths"):
        base = built(tmp_path, {"dump.xml": xml_dump({title: "A band.", "Other": "Text."})})
    assert base.current_key("Moth") == base.current_key("Moth (band)") == "The Moths"
    (tmp_path / "fresh").mkdir()
    assert built(tmp_path / "fresh", {"d.xml": (tmp_path / "dump.xml").read_bytes()}).version == base.version


def test_broken_dumps_leave_the_old_version_serving(tmp_path):
    whole = xml_dump(ENGLISH)
    version = built(tmp_path, {"dump.xml": whole}).version
    for name, content, message in [
        ("cut.xml", whole[: whole.rindex(b"<page>")], "cut off"),
        ("cut.xml.bz2", bz2.compress(whole)[:-9], "cannot be read|cut off"),
        ("bad.xml", whole.replace(b"</title>", b"", 1), "not a valid dump"),
        ("empty.xml", xml_dump({}), "no articles"),
        ("page.xml", b"<html>Not found</html>", "not a MediaWiki XML dump"),
        ("trwiki-1-langlinks.sql.gz", langlinks([]), "needs the XML dump"),
    ]:
        with pytest.raises(InputError, match=message):
            built(tmp_path, {name: content})
        assert KnowledgeBase.open(tmp_path / "out").version == version


def test_sql_rows_are_read_by_column_name_whatever_their_text(tmp_path):
    rows = [("a),('en',7,'b", "de", 1), ("L'Étoile \\ (x)", "en", 2)]
    (file := tmp_path / "t.sql.gz").write_bytes(sql_dump("langlinks", ("ll_title", "ll_lang", "ll_from"), rows))
    assert list(read_table(file, ("ll_from", "ll_title"), "ll_lang", ("en",))) == [["2", "L'Étoile \\ (x)"]]
    with pytest.raises(InputError, match="pp_page"):
        list(read_table(file, ("pp_page",), "pp_propname", ("x",)))


def test_wikimedias_own_files(shared, tmp_path):
    formats = shared / "data/knowledge/formats"
    build(sorted(formats.glob("real/*.xml.bz2")), tmp_path)
    base = KnowledgeBase.open(tmp_path)
    expected = {"Abraham Lincoln": "Person", "Alabama": "Location", "Animal Farm": "Product", "Berlin": "Location"}
    assert {key: base.entity(key).type for key in expected} == expected
    assert base.description("Alabama").startswith("Alabama is a state")
    assert "Abraham Lincoln" in keys(base, "lincoln")
    assert base.ngrams("en").capitalisation("united states") > 0.95 > 0.05 > base.ngrams("en").capitalisation("of the")
    [props] = formats.glob("trimmed/rmwiki-*-page_props.sql.gz")
    assert ["799", "Q72"] in read_table(props, ("pp_page", "pp_value"), "pp_propname", ("wikibase_item",))


def test_a_page_that_only_page_props_marks_gives_its_listed_meanings_alone(tmp_path):
    pages = {"Ay": "Bak: [[Fransa]]\n* [[Uydu]], [[Fransa]] değil", "Fransa": "Bir ülke.", "Uydu": "Bir cisim."}
    props = page_props([(1, "disambiguation", "")])
    base = built(tmp_path, {"trwiki-1.xml": xml_dump(pages, "trwiki", "tr"), "trwiki-1-page_props.sql.gz": props})
    assert keys(base, "ay") == ["tr:Uydu"]


def test_a_title_taken_over_is_noticed_even_from_a_history_without_marks(tmp_path):
    first = built(tmp_path, {"dump.xml": xml_dump({"Moth": "A band."})})
    # As the first release wrote it.
    manifest = read_manifest(out := tmp_path / "out")
    with closing(duckdb.connect()) as db, scratch_space(out) as scratch:
        data = shutil.copytree(out / manifest.data_folder, scratch / "data")
        (data / takeovers.FILE_NAME).unlink()
        db.execute("COPY (SELECT 'enwiki' AS wiki, 1 AS id, 'Moth' AS key) TO ?", [str(data / HISTORY_FILE)])
        publish(data, manifest, out)
    second = built(tmp_path, {"dump.xml": xml_dump({"Moth (band)": "A band.", "Moth": "An insect."})})
    found = [second.moved_key("Moth", made_by) for made_by in (first.version, second.version, "unknown")]
    assert found == ["Moth (band)", "Moth", "Moth"]
