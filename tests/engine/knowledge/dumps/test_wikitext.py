import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.knowledge.classify import type_of_article, type_of_description
from engine.knowledge.dumps import wikitext
from engine.knowledge.dumps.pages import parse_chunk
from engine.knowledge.dumps.xml_dump import Site
from tests.servers.wikimedia import xml_dump

SITE = Site("enwiki", "en", ("Talk", "Category"), "Category")
PIECES = [
    *("{{", "}}", "{", "}", "[[", "]]", "[", "]", "|", "{|", "|}", "<", ">", "/>", "<!--", "-->", "-", "=", "==", ":"),
    *(
        "<ref>",
        "</ref>",
        "<ref ",
        "<math>",
        "</",
        "[[File:",
        "[[Category:",
        "{{Infobox ",
        "{{dab",
        "[http://",
        "(",
        ")",
    ),
    *(
        "\n",
        "\n*",
        "\t",
        "&#10;",
        "&#9;",
        "&#93;",
        "&#x0;",
        "&",
        ";",
        "'",
        "'s",
        ".",
        " ",
        "a",
        "İ",
        "’",
        " is a ",
        ",",
    ),
]


def parse(text):
    page = xml_dump({"Title": text}).partition(b"</siteinfo>")[2].replace(b"</mediawiki>", b"")
    return parse_chunk(b"<pages>" + page + b"</pages>", SITE, 1.0)


def test_prose_is_what_a_reader_sees():
    text = """{{Infobox town|name={{lang|x}}|map=[[File:m.png]]}}
[[File:View.jpg|thumb|A view of [[Elm Hill]]]]
'''Quillford''' (old name) is a [[market town|town]] in [[Wessex]].<ref name=a>{{cite|[[Gazette]]}}</ref><ref name=a />
<!-- [[Hidden]] -->It has 3&nbsp;mills, says [https://example.org the guide].
== Sights ==
{| class="wikitable"
| cell
|}
* item
[[Category:market_towns|Q]]"""
    markup, shown = wikitext.Markup(SITE), wikitext.visible(text)
    prose = markup.prose(shown)
    assert " ".join(prose.split()) == "Quillford (old name) is a town in Wessex. It has 3 mills, says the guide."
    assert wikitext.first_sentence(prose) == "Quillford is a town in Wessex."
    assert (markup.categories(shown), wikitext.infobox(shown)) == (["Market towns"], "town")
    assert {"Elm Hill", "market town|town"} <= set(wikitext.links(shown))
    assert not {"Gazette", "Hidden"} & set(wikitext.links(shown))


def test_unclosed_markup_keeps_the_rest_of_the_page():
    assert "[[Wessex]]" in wikitext.visible("One<ref>unclosed. [[Wessex]] <ref>two</ref>")
    assert "rest" in wikitext.Markup(SITE).prose("Start {{unclosed {{inner}} rest")


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_wikitext_gives_well_formed_rows(text):
    rows = parse(text)
    assert [line.count(b"\t") for line in rows.pages.splitlines()] == [5]
    assert [line.count(b"\t") for line in rows.links.splitlines()] in ([], [1])


@settings(max_examples=150)
@given(st.sampled_from(PIECES), st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join))
def test_repeated_malformed_wikitext_takes_linear_time(start, unit):
    """At this size linear work takes milliseconds, and quadratic work seconds."""
    text, before = start + unit * (100_000 // len(unit)), time.process_time()
    parse(text)
    assert time.process_time() - before < 1


def test_a_long_list_in_a_first_sentence_is_no_deep_recursion():
    assert type_of_description("Q is a " + ", " * 190 + "town") == "Location"


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("Quillford is a market town in Wessex.", "en", "Location"),
        ("Night Ferry is a 1999 British drama film directed by nobody.", "en", "Product"),
        ("Captain Moth is a fictional soldier in comics.", "en", "Character"),
        ("American singer-songwriter and actress", "en", "Person"),
        ("Kuzeyspor, bir Türk futbol kulübüdür.", "tr", "Organization"),
        ("Purple is a feeling.", "en", None),
    ],
)
def test_types_from_descriptions(text, lang, expected):
    assert type_of_description(text, lang) == expected


def test_categories_can_outvote_a_misleading_sentence():
    categories = ["1950 births", "Living people", "Mayors of Quillford"]
    assert type_of_article("Ada", "", categories, "Ada is a brand.", "en") == "Person"


@pytest.mark.parametrize(
    ("title", "infobox", "lead", "expected"),
    [
        ("Astronomer", "", "An astronomer is a scientist.", "Thing"),
        ("The Moths", "musical artist", "The Moths are a rock band from Wessex.", "Organization"),
        ("List of moths", "", "This is a list.", None),
        ("Quill", "", "Quill is a puzzle.", None),
    ],
)
def test_weak_or_misleading_evidence_is_discounted(title, infobox, lead, expected):
    assert type_of_article(title, infobox, ["Historical events"], lead, "en") == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        *((name, True) for name in ("Disambig", " dab\n", "Human_name disambiguation|x", "Template:Geodis")),
        *((name, True) for name in ("Anlam ayrımı", "ANLAM AYRIMI", "Letter-number combination disambiguation")),
        *((name, False) for name in ("Italic disambiguation", "italic_disambiguation|x", "Disambiguation needed")),
        *((name, False) for name in ("Redirect to disambiguation", "R from incomplete disambiguation", "Dablink")),
    ],
)
def test_only_a_disambiguation_pages_own_template_marks_it(template, expected):
    assert wikitext.is_disambiguation("Quill", "{{" + template + "}} Text.") is expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        *(
            (name, "football club")
            for name in ("Infobox football club", "INFOBOX  Football_Club ", "\ninfobox football club\n")
        ),
        *((name, "yerlesim") for name in ("Yerleşim bilgi kutusu ", "Şablon:Yerleşim_Bilgi_Kutusu\n")),
        ("Automatic taxobox", "taxobox"),
    ],
)
def test_an_infobox_is_known_in_any_case_and_spacing(template, expected):
    assert wikitext.infobox("{{Use dmy dates}}{{" + template + "| name = x}}") == expected
