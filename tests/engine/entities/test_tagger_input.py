import numpy as np
import pytest

from engine.entities import tagger_input
from engine.entities.tagger_input import PIECES, START, UNLISTED, WORD, Lexicon, Vocabulary, phrase_key

PIECE_LIST = ["[PAD]", "[UNK]", "[START]", "[LINK]", "star", "wars", "izmir", "##de", "##s"]


def pieces(word):
    return [PIECE_LIST[at] for at in Vocabulary(PIECE_LIST).rows([word])[0, :PIECES] if at]


def listed(text, phrase):
    """The words of the text that the lexicon has something to say about, if it knows only this phrase."""
    lexicon = Lexicon(np.array([phrase_key(phrase)], np.uint32), np.array([[7, 9]], np.uint8))
    words = [START, *WORD.findall(text)]
    features = lexicon.features(Vocabulary(PIECE_LIST).rows(words))
    return [word for word, row in zip(words, features, strict=True) if tuple(row[1:]) != UNLISTED[1:]]


def test_words_keep_tags_links_and_suffixes_apart():
    assert WORD.findall("@a_b O'Neal İzmir'de #x!! me@c.org https://t.co/1") == (
        ["@a_b", "O'Neal", "İzmir", "'de", "#x", "!!", "me", "@", "c", ".", "org", "https://t.co/1"]
    )


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("İZMİRDE", ["izmir", "##de"]),
        ("#StarWars", ["star", "wars"]),
        ("https://example.org/star", ["[LINK]"]),
        ("שלום", ["[UNK]"]),
        ("starssssssde", ["star", "##s", "##s", "##s", "##de"]),
    ],
)
def test_pieces(word, expected):
    assert pieces(word) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("saw spider man today", ["spider", "man"]),
        ("SPIDER-MAN!", ["SPIDER", "-", "MAN"]),
        ("go #spiderman", ["#spiderman"]),
        ("spider\nman", []),
        ("man spider", []),
    ],
)
def test_a_phrase_is_found_however_it_is_written(text, expected):
    assert listed(text, "Spider-Man") == expected


def test_keys_are_those_that_the_shipped_lexicon_was_built_with():
    assert phrase_key("Işık Üniversitesi") == int.from_bytes(b"isikuniversitesi") % (2**31 - 19) * 2 + 1


def test_remembered_words_are_bounded(monkeypatch):
    monkeypatch.setattr(tagger_input, "REMEMBERED_WORDS", 10)
    vocabulary = Vocabulary(PIECE_LIST)
    assert len(vocabulary.rows(f"star{number}" for number in range(95))) == 95
    assert len(vocabulary) <= 10
