"""Turkish noun endings, on folded words, so that ASCII spellings work too."""

import re
from functools import lru_cache

SHORTEST_STEM = 3
_VOWELS = "aeiou"
_PLURAL = "(?:l[ae]r)?"
_CASE = "(?:[dt][ae](?:n|ki(?:l[ae]r)?)?|{y}[aeiu]|{n}[iu]n(?:ki)?|{y}l[ae])"
_COPULA = "(?:[dt][iu]r)?"
_AFTER_CONSONANT = _CASE.format(y="", n="")
_AFTER_VOWEL = _CASE.format(y="y", n="n")
_AFTER_THIRD_PERSON = "(?:n(?:d[ae](?:n|ki)?|[aeiu]|[iu]n)|yl[ae])"
_ENDING_AFTER_CONSONANT = re.compile(
    f"{_PLURAL}(?:[iu]{_AFTER_THIRD_PERSON}?|(?:[iu][mn](?:[iu]z)?)?{_AFTER_CONSONANT}?){_COPULA}"
)
_ENDING_AFTER_VOWEL = re.compile(
    f"(?:s[iu]{_AFTER_THIRD_PERSON}?|[mn](?:[iu]z)?{_AFTER_CONSONANT}?|{_AFTER_VOWEL}|nd[ae]n?"
    f"|(?=l[ae]r){_ENDING_AFTER_CONSONANT.pattern})?{_COPULA}"
)
_LONGEST_ENDING = 14
# Softening undone. Folding has already merged c with ç, and ğ with g.
_HARD = {"b": "p", "d": "t", "g": "k"}


@lru_cache(50_000)
def stems(word: str) -> tuple[str, ...]:
    """What the folded word may be without plural, possessive and case endings, longest first.

    `filmlerini` gives `film` among others, and `kitabi` gives `kitap`. Only a dictionary can say which is right.
    """
    found = []
    for cut in range(len(word) - 1, max(SHORTEST_STEM, len(word) - _LONGEST_ENDING) - 1, -1):
        stem, ending = word[:cut], word[cut:]
        pattern = _ENDING_AFTER_VOWEL if stem[-1] in _VOWELS else _ENDING_AFTER_CONSONANT
        if pattern.fullmatch(ending):
            found.append(stem)
            if ending[0] in _VOWELS and stem[-1] in _HARD:
                found.append(stem[:-1] + _HARD[stem[-1]])
    return tuple(found)


def uninflected(phrase: str) -> list[str]:
    """The folded phrase with each stem of its last word."""
    head, space, last = phrase.rpartition(" ")
    return [head + space + stem for stem in stems(last)]
