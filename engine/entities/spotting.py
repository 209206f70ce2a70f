"""Which spans of a post are names: the tagger's view, joined with the knowledge base's."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from functools import cache, lru_cache
from operator import attrgetter, itemgetter

from engine.entities.gazetteer import Gazetteer
from engine.entities.names import Name
from engine.entities.senses import CACHED_NAMES, Senses
from engine.entities.tagger import Span, Tagged
from engine.entities.tags import Tags
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.keys import alias_key
from engine.text.casing import capitalise
from engine.text.spelling import Speller

LONGEST_NAME = 120
# The tagger's confidence that a span needs: if the knowledge base knows it as a name, and otherwise.
KNOWN_WORDS, UNKNOWN_WORDS = 0.1, 0.5
KNOWN_HASHTAG, UNKNOWN_HASHTAG = 0.0, 0.5

_key = lru_cache(CACHED_NAMES)(alias_key)
_START, _END = attrgetter("start"), attrgetter("end")


class Spotter:
    def __init__(self, knowledge: KnowledgeBase, senses: Senses, tags: Tags) -> None:
        self._tags = tags
        self._gazetteer = Gazetteer(knowledge, senses)
        self._speller = cache(lambda lang: Speller(knowledge.ngrams(lang), lang))

    def names(self, text: str, lang: str, tagged: Tagged, display_names: Mapping[str, str]) -> list[Name]:
        """In order and without overlaps."""
        weighed = [
            self._weigh(span, text[span.start : span.end], lang, display_names)
            for span in (*tagged.spans, *tagged.doubtful)
            if span.end - span.start <= LONGEST_NAME
        ]
        names: list[Name] = []
        # Where spans overlap, the one furthest above its threshold wins.
        for margin, name in sorted(weighed, key=itemgetter(0), reverse=True):
            if margin < 0:
                break
            first, last = _overlapping(names, name.start, name.end)
            if first == last and len(name.key) > 1:
                names.insert(first, name)
        for start, end, key, kind in self._gazetteer.phrases(text, lang):
            first, last = _overlapping(names, start, end)
            if first == last:
                names.insert(first, Name(start, end, kind, key, text[start:end]))
            elif start <= names[first].start and names[last - 1].end <= end and names[first].key != key:
                names[first:last] = [Name(start, end, kind, key, text[start:end])]
        return names

    def _weigh(self, span: Span, written: str, lang: str, display_names: Mapping[str, str]) -> tuple[float, Name]:
        """How far the span is above its threshold, and what it reads as."""
        knows = self._gazetteer.knows
        if written[0] == "@":
            shown = display_names.get(written[1:].lower(), "")
            return 1.0, self._tags.handle(written[1:], span.start + 1, span.type, lang, shown)
        if written[0] == "#":
            name = self._tags.hashtag(written[1:], span.start + 1, span.type, lang)
            return span.confidence - (KNOWN_HASHTAG if knows(name.key, lang) else UNKNOWN_HASHTAG), name
        key = _key(written)
        margin = span.confidence - (KNOWN_WORDS if knows(key, lang) else UNKNOWN_WORDS)
        if margin >= 0 and lang == "tr" and written.isascii() and written.islower():
            written = " ".join(capitalise(self._speller(lang).deasciify(word), lang) for word in key.split())
        return margin, Name(span.start, span.end, span.type, key, written)


def _overlapping(names: list[Name], start: int, end: int) -> tuple[int, int]:
    return bisect_right(names, start, key=_END), bisect_left(names, end, key=_START)
