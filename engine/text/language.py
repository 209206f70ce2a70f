"""Which language a post is in."""

import math
import re

import py3langid

from engine.text.casing import fold
from engine.text.function_words import FUNCTION_WORDS, folded_set
from engine.text.tokens import URL

DEFAULT = "en"
SAMPLE_CHARACTERS = 400
# Function words of English or Turkish that are everyday words in other languages too.
_SHARED = folded_set("""
    a also am an as be ben bile da de do en had has he hem her i in is ise kim la me mi mu ne no o of on once or
    sen so to tum u us var ve via was we will ya yo ah amp haha hahaha lol ok rt oh hey hi wow omg wtf
""")
_ENGLISH = FUNCTION_WORDS["en"] - FUNCTION_WORDS["tr"] - _SHARED
_TURKISH = FUNCTION_WORDS["tr"] - FUNCTION_WORDS["en"] - _SHARED
_MARKUP = re.compile(rf"[@#]\w+|{URL}")
_WORD = re.compile(r"[^\W\d_]+")
_TURKISH_LETTER = re.compile("[ğışİĞŞ]")
_TURKISH_ENDING = re.compile(r"\w\w(?:[iu]yo(?:r|m|sun)|l[ae]r(?:in|im|d[ae])|[ae]c[ae][gk]|d[iu]g[iu][mn])")
_CODE = re.compile(r"[a-z]{2}(?![a-z])")
# Latin letters say little in so few words.
_FEWEST_WORDS = 4
# In log-probability. A post of names alone looks a little like every language.
_MARGIN = 25.0
_CONTRADICTION = 40.0


def language_of(text: str, declared: str = "") -> str:
    """An ISO 639-1 code: the declared one (`en-GB` gives `en`), unless it is missing or plainly wrong."""
    if not (code := _CODE.match(declared.strip().lower())):
        return _detected(text)
    sample = text[:SAMPLE_CHARACTERS]
    if code[0] == "en" and sample.isascii() and not _ENGLISH.isdisjoint(sample.lower().split()):
        return "en"
    if (detected := _detected(text)) == code[0]:
        return detected
    scores = dict(py3langid.rank(_MARKUP.sub(" ", sample).lower()))
    return detected if scores[detected] - scores.get(code[0], math.inf) > _CONTRADICTION else code[0]


def _detected(text: str) -> str:
    sample = text[:SAMPLE_CHARACTERS]
    # Function words settle most posts, several times faster than the statistical model and without loading it.
    spaced = sample.lower().split()
    if len(_ENGLISH.intersection(spaced)) >= 2 and not _TURKISH_LETTER.search(sample):
        return "en"
    sample = _MARKUP.sub(" ", sample)
    folded = fold(sample)
    words = _WORD.findall(folded)
    english = len(_ENGLISH.intersection(words))
    turkish = len(_TURKISH.intersection(words)) + bool(_TURKISH_LETTER.search(sample))
    turkish += bool(_TURKISH_ENDING.search(folded))
    if english > turkish:
        return "en"
    if turkish > english + 1 or (turkish > english and sample.isascii() and len(words) < 2 * _FEWEST_WORDS):
        return "tr"
    if len(words) < _FEWEST_WORDS and "".join(words).isascii():
        return "tr" if turkish else DEFAULT
    scores = dict(py3langid.rank(sample.lower()))
    for supported in ("en", "tr"):
        scores[supported] += _MARGIN
    return str(max((code for code in scores if len(code) == 2), key=scores.__getitem__))
