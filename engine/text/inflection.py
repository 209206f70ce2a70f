"""Whether two folded words are forms of one word, in English or Turkish."""

import re
from functools import lru_cache

from rapidfuzz.distance import Prefix
from Stemmer import Stemmer

from engine.text import turkish
from engine.text.function_words import FUNCTION_WORDS

_ENGLISH_ENDING = re.compile(r"(?:(?<=([^aeiou]))\1)?(?:ings?|ed|est)$|(?:ies|ied|es|s|e|y)$")
_IRREGULAR = {
    "men": "man",
    "women": "woman",
    "children": "child",
    "mice": "mouse",
    "geese": "goose",
    "teeth": "tooth",
    "feet": "foot",
    "crises": "crisis",
    "wolves": "wolf",
    "knives": "knife",
    "wives": "wife",
    "thieves": "thief",
    "dying": "die",
    "lying": "lie",
    "shot": "shoot",
    "won": "win",
    "lost": "lose",
    "stole": "steal",
    "stolen": "steal",
    "fought": "fight",
    "bought": "buy",
    "sold": "sell",
    "ran": "run",
    "struck": "strike",
}
_NO_PLURALS = FUNCTION_WORDS["en"] | {"news"}
_TURKISH_PLURAL = re.compile(r"(?<=\w{3})l[ae]r[iu]?$")
_TURKISH_POSSESSIVE = re.compile(r"(?<=\w\w[aeiou])s[iu]$|(?<=\w{3})[iu]$")
_TURKISH_COPULA = re.compile(r"(?<=\w{3})y?(?:[dt][iu]|m[iu]s|s[ae]|ken)(?:l[ae]r|[mk])?$")
_TURKISH_INFINITIVE = re.compile(r"(?<=\w{3})m[ae]k$")
_SOFTENED = {"g": "k", "b": "p", "d": "t"}
SHORTEST_ROOT = 5


@lru_cache(100_000)
def english_stem(word: str) -> str:
    # A stemmer must not be shared between threads, and costs next to nothing to make.
    return str(Stemmer("english", 0).stemWord(_IRREGULAR.get(word, word)))


@lru_cache(100_000)
def is_form_of(word: str, other: str, is_turkish: bool, in_compound: bool = False) -> bool:
    """`word` is as someone typed it. The last word of a Turkish compound carries an ending of its own."""
    if word == other:
        return True
    if is_turkish:
        if _TURKISH_INFINITIVE.search(word) and other.startswith(word[:-3]):
            return True
        bare = _TURKISH_COPULA.sub("", other)
        forms = {other, bare, *turkish.stems(other), *turkish.stems(bare)}
        if not forms.isdisjoint(_turkish_bases(word, in_compound)):
            return True
    shorter, longer = sorted((word, other), key=len)
    if longer == f"{shorter}s" and len(shorter) > 1:
        # The stemmer leaves the plurals of abbreviations alone.
        return longer not in _NO_PLURALS and shorter not in _NO_PLURALS
    # The stem alone would also join "universe" and "university".
    return english_stem(word) == english_stem(other) and _uninflected(word) == _uninflected(other)


@lru_cache(100_000)
def is_akin(word: str, other: str) -> bool:
    """Whether the words look made from one root: robotics and robot, postgres and postgresql."""
    shared = Prefix.similarity(word, other)
    is_root = shared >= SHORTEST_ROOT and shared >= len(word) - len(word) // 4
    return is_root or (len(word) >= SHORTEST_ROOT and english_stem(word) == english_stem(other))


def beginnings(word: str) -> set[str]:
    """Every form of the word, and every word akin to it, begins with one of these."""
    regular = _IRREGULAR.get(word, word)
    stem = english_stem(regular)
    irregular = {form for form, base in _IRREGULAR.items() if english_stem(base) == stem}
    roots = {
        word,
        regular,
        stem,
        word.removesuffix("s"),
        _TURKISH_INFINITIVE.sub("", word),
        *_turkish_bases(word, True),
    }
    starts = irregular | {root[: max(2, min(SHORTEST_ROOT, len(root) - 1))] for root in roots if root}
    return {start for start in starts if not any(start.startswith(other) for other in starts - {start})}


def _uninflected(word: str) -> str:
    bare = _ENGLISH_ENDING.sub("", _IRREGULAR.get(word, word))
    return bare[:-1] if bare[-2:] == bare[-1:] * 2 else bare


def _turkish_bases(word: str, in_compound: bool) -> set[str]:
    bases = {word, _TURKISH_PLURAL.sub("", word)}
    if in_compound:
        bare = _TURKISH_POSSESSIVE.sub("", word)
        bases |= {bare, bare[:-1] + _SOFTENED.get(bare[-1:], bare[-1:])}
    return bases
