"""Prose to numbered words. Every step runs over a whole text in C."""

import re
from array import array
from collections import defaultdict
from itertools import count
from typing import NamedTuple

SENTENCE_BREAK, PHRASE_BREAK = BREAKS = b"\0", b"\x01"
"""Stand-ins for punctuation, which no n-gram crosses. As words, they are numbered 0 and 1."""

_PHRASE_ENDS = b'"#$%()*,/:;<=>@[\\]^_`{|}~'
_TABLE = bytes.maketrans(b"\n!?-" + _PHRASE_ENDS, b"\0\0\0 " + PHRASE_BREAK * len(_PHRASE_ENDS))
# Dashes, curly quotes and the rest of Unicode's general punctuation, in UTF-8.
_WIDE_PUNCTUATION = re.compile(rb"\xe2\x80.")
_TURKISH_SUFFIX = re.compile(rb"'[a-z\x80-\xff]++")
_POSSESSIVE = re.compile(rb"'s\b")


class Words(NamedTuple):
    vocabulary: bytes
    """The distinct words as written, separated by spaces, in the order of their numbers."""
    numbers: bytes
    """32 bits for each word of the text."""


def split_words(prose: str, lang: str) -> Words:
    text = prose.replace("’", "'").replace("\xa0", " ").encode()
    text = (_TURKISH_SUFFIX if lang == "tr" else _POSSESSIVE).sub(PHRASE_BREAK, text)
    text = _WIDE_PUNCTUATION.sub(PHRASE_BREAK, text).translate(_TABLE).replace(b". ", b"\0").replace(b".\0", b"\0")
    words = text.replace(b"\0", b" \0 ").replace(PHRASE_BREAK, b" \x01 ").split()
    numbers = numbering()
    return Words(numbers=array("I", list(map(numbers.__getitem__, words))).tobytes(), vocabulary=b" ".join(numbers))


def numbering() -> defaultdict[bytes, int]:
    """Gives each new word the next number."""
    return defaultdict(count(len(BREAKS)).__next__, zip(BREAKS, count()))
