"""Letter case and diacritics, for English and Turkish alike."""

import re
import unicodedata

# Accents, variation selectors, invisible joiners and direction marks, and lone surrogates, which UTF-8 cannot hold.
_INVISIBLE = re.compile("[\u0300-\u036f\ufe00-\ufe0f\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff]")
# What Unicode does not decompose.
_PLAIN = str.maketrans({"ı": "i", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "’": "'", "‘": "'", "ʼ": "'"})
_NOT_PLAIN = re.compile(f"[{''.join(map(chr, _PLAIN))}]")


def fold(text: str) -> str:
    """The text without case or diacritics: `İZMİR`, `Izmir` and `ızmır` all give `izmir`. Its length may change."""
    if text.isascii():
        return text.lower()
    folded = _INVISIBLE.sub("", unicodedata.normalize("NFKD", text).casefold())
    return folded.translate(_PLAIN) if _NOT_PLAIN.search(folded) else folded


def lower(text: str, lang: str) -> str:
    """Lower case with diacritics kept, and of the same length. In Turkish, `I` gives `ı`."""
    if lang == "tr":
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def capitalise(word: str, lang: str) -> str:
    """The word with a capital first letter. In Turkish, `i` gives `İ`."""
    first = "İ" if lang == "tr" and word.startswith("i") else word[:1].upper()
    return first + word[1:]
