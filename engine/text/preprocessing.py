"""Cutting a post into runs of corrected words, each still tied to its place (Karatay 2014, section 3.3)."""

from typing import NamedTuple

from engine.text.casing import fold
from engine.text.function_words import FUNCTION_WORDS
from engine.text.spelling import Speller
from engine.text.tokens import tokenise


class Word(NamedTuple):
    key: str
    """Folded and corrected."""
    start: int
    end: int


def presegment(text: str, lang: str, speller: Speller) -> list[list[Word]]:
    """Links, hashtags, handles, function words, slang, signs, line ends and suffixes after apostrophes end a run."""
    function_words = FUNCTION_WORDS.get(lang, frozenset())
    shouting = text.isupper()
    runs: list[list[Word]] = [[]]
    previous_end = 0
    for written, start, end, kind in tokenise(text):
        if runs[-1] and "\n" in text[previous_end:start]:
            runs.append([])
        previous_end = end
        if kind == "word":
            key, suffixed = _without_suffix(fold(written), lang)
            if suffixed:
                end = start + max(map(written.rfind, "'’ʼ"))
            is_initials = len(key) > 1 and key != "rt" and written.isupper() and not shouting
            if key not in function_words:
                key = speller.correct(key, written[0].isupper())
            if key and (key not in function_words or (is_initials and len(key) == 2)):
                runs[-1].append(Word(key, start, end))
                if not suffixed:
                    continue
        elif written == "-" and text[start - 1 : start].isalnum() and text[end : end + 1].isalnum():
            continue
        if runs[-1]:
            runs.append([])
    return runs if runs[-1] else runs[:-1]


def _without_suffix(folded: str, lang: str) -> tuple[str, bool]:
    if "'" not in folded:
        return folded, False
    stem, _, suffix = folded.rpartition("'")
    # O'Brien and don't are whole words.
    if len(stem) > 1 and (lang == "tr" or suffix == "s"):
        return stem.replace("'", ""), True
    return folded.replace("'", ""), False
