import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.text.casing import fold
from engine.text.preprocessing import presegment
from engine.text.spelling import Speller
from engine.text.turkish import stems


class Words:
    def __init__(self, text):
        self._spellings = {fold(word): word for word in text.split()}

    def count(self, key):
        return 100 * (key in self._spellings)

    def spellings(self, word):
        return [(self._spellings[word], 100)] if word in self._spellings else []


ENGLISH = Speller(Words("good government football cool"), "en")
TURKISH = Speller(Words("çok güzel kitap film öğrenci"), "tr")


def runs(text, lang="en"):
    found = presegment(text, lang, TURKISH if lang == "tr" else ENGLISH)
    return [" ".join(word.key for word in run) for run in found]


def test_markup_function_words_signs_and_line_ends_split_a_post():
    text = "RT @ada: lol New York is big :) Spider-Man #wow Los\nAngeles https://t.co/x US Senate"
    assert runs(text) == ["new york", "big", "spider man", "los", "angeles", "us senate"]


def test_a_suffix_after_an_apostrophe_ends_the_run_and_stays_out_of_the_span():
    text = "Dün Mustafa Kemal’in evi"
    [[first, last], [house]] = presegment(text, "tr", TURKISH)
    assert (text[first.start : last.end], house.key) == ("Mustafa Kemal", "evi")
    assert runs("Conan O'Brien's show") == ["conan obrien", "show"]


def test_corrected_words_keep_their_place():
    text = "soooo gooooood goverment footbal"
    [run] = presegment(text, "en", ENGLISH)
    assert [(word.key, text[word.start : word.end]) for word in run] == [
        ("good", "gooooood"),
        ("government", "goverment"),
        ("football", "footbal"),
    ]


def test_a_capitalised_unknown_word_is_not_taken_for_a_typo():
    assert runs("Goverment") == ["goverment"]


def test_turkish_is_corrected_and_deasciified():
    assert runs("çoooook GÜZEEEL ogrenic", "tr") == ["guzel ogrenci"]
    assert [TURKISH.deasciify(word) for word in ("cok", "ogrenciler", "xyz")] == ["çok", "öğrenciler", "xyz"]


@pytest.mark.parametrize(
    ("word", "stem"),
    [
        ("filmlerini", "film"),
        ("Sunalın", "sunal"),
        ("kitabı", "kitap"),
        ("Ankaradaki", "ankara"),
        ("Fenerbahçeyle", "fenerbahce"),
        ("köpeğimiz", "kopek"),
        ("yurdundan", "yurt"),
    ],
)
def test_stems(word, stem):
    assert stem in stems(fold(word))


@given(st.text() | st.text("aİı'’ -\u0307\n#"), st.sampled_from(["en", "tr", "ar"]))
def test_words_are_in_order_within_the_text(text, lang):
    edges = [edge for run in presegment(text, lang, TURKISH) for word in run for edge in (word.start, word.end)]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)
