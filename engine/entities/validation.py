"""Which article, if any, a segment stands for (Karatay 2014, section 3.4.2).

The thesis takes the nearest of all titles that contain the segment or lie within it. Without word boundaries and a
limit on the distance that accepts nearly anything, so both are added, and an index replaces the scan.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from engine.entities.segmentation import Phrase
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.values import Entity, Kind
from engine.text.function_words import FUNCTION_WORDS
from engine.text.turkish import stems

# Of the longer string. "Mustafa Kemal" is 0.38 from "Mustafa Kemal Atatürk".
FURTHEST = 0.45
SHORTEST_NAME = 2
_NAMES_IT = Kind.TITLE | Kind.REDIRECT | Kind.OWN
_FEWEST_LINKS = 5
_NAME_CAPITALISATION = 0.5


class Match(NamedTuple):
    entity: Entity
    first: int
    last: int
    """The segment's words that the title accounts for, last exclusive."""


def validate(phrase: Phrase, lang: str, knowledge: KnowledgeBase) -> Match | None:
    text = " ".join(phrase)
    if len(text) < SHORTEST_NAME or text.isdigit():
        return None
    if entity := _meaning(text, lang, knowledge):
        return Match(entity, 0, len(phrase))
    # An ending is no difference in meaning, however long it is.
    for key in _uninflected(phrase, lang, knowledge):
        if entity := _meaning(key, lang, knowledge):
            return Match(entity, 0, len(phrase))
    near = [
        (Levenshtein.distance(text, title), -entity.popularity, first, last, entity)
        for title, first, last in _overlapping(phrase, lang, knowledge)
        if is_near(text, title) and (entity := _meaning(title, lang, knowledge))
    ]
    if not near:
        return None
    _, _, first, last, entity = min(near, key=lambda found: found[:2])
    return Match(entity, first, last)


def is_near(key: str, title: str) -> bool:
    return Levenshtein.normalized_distance(key, title) <= FURTHEST


def _uninflected(phrase: Phrase, lang: str, knowledge: KnowledgeBase) -> list[str]:
    if lang != "tr":
        return []
    count = knowledge.ngrams(lang).count
    # "başka" is far commoner than "Bask", so it is no form of it.
    likely = [s for s in stems(phrase[-1]) if s not in FUNCTION_WORDS[lang] and 3 * count(s) >= count(phrase[-1])]
    return [" ".join((*phrase[:-1], stem)) for stem in likely]


def _overlapping(phrase: Phrase, lang: str, knowledge: KnowledgeBase) -> Iterator[tuple[str, int, int]]:
    size = len(phrase)
    if size == 1:
        return
    for key in (" ".join(phrase), *_uninflected(phrase, lang, knowledge)):
        for title in knowledge.titles_containing(key):
            yield title, 0, size
    for first in range(size):
        for last in range(first + 1, size + (first > 0)):
            for key in (" ".join(phrase[first:last]), *_uninflected(phrase[first:last], lang, knowledge)):
                yield key, first, last


def _meaning(key: str, lang: str, knowledge: KnowledgeBase) -> Entity | None:
    """The article that this language's Wikipedia has under the name, or usually links it to."""
    alias = knowledge.alias(key)
    if alias is None:
        return None
    is_word = " " not in key
    capitalisation = knowledge.ngrams(lang).capitalisation(key)
    is_common = capitalisation is not None and capitalisation < _NAME_CAPITALISATION
    for candidate in alias.candidates:
        if is_word and lang in knowledge.languages and lang not in candidate.languages:
            continue
        # Nearly every common word is also the name of some song or film.
        if is_common and is_word:
            if candidate.kinds & _NAMES_IT and candidate.entity.type in ("Thing", None):
                return candidate.entity
        elif candidate.kinds & _NAMES_IT or candidate.count >= _FEWEST_LINKS:
            return candidate.entity
    return None
