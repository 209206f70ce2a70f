"""Which spans of a post are names: the tagger's view, joined with the knowledge base's."""

from collections.abc import Mapping
from functools import cache, lru_cache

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
KNOWN_WORDS, UNKNOWN_WORDS = 0.3, 0.5
KNOWN_HASHTAG, UNKNOWN_HASHTAG = 0.05, 0.5
# How often Wikipedia must capitalise a phrase for it to count as a name.
NAME_CAPITALISATION = 0.6

_key = lru_cache(CACHED_NAMES)(alias_key)


class Spotter:
    def __init__(self, knowledge: KnowledgeBase, senses: Senses, tags: Tags) -> None:
        self._knowledge = knowledge
        self._senses = senses
        self._tags = tags
        self._is_known = lru_cache(CACHED_NAMES)(self._look_up)
        self._speller = cache(lambda lang: Speller(knowledge.ngrams(lang), lang))

    def names(self, text: str, lang: str, tagged: Tagged, display_names: Mapping[str, str]) -> list[Name]:
        """In order and without overlaps. Where spans overlap, the one furthest above its threshold wins."""
        accepted = []
        for span in (*tagged.spans, *tagged.doubtful):
            if span.end - span.start <= LONGEST_NAME:
                margin, name = self._weigh(span, text[span.start : span.end], lang, display_names)
                if margin >= 0 and name.key:
                    accepted.append((name.start, margin, name))
        accepted.sort(key=lambda found: found[0])
        names: list[Name] = []
        best = 0.0
        for start, margin, name in accepted:
            if names and start < names[-1].end:
                if margin <= best:
                    continue
                names.pop()
            names.append(name)
            best = margin
        return names

    def _weigh(self, span: Span, written: str, lang: str, display_names: Mapping[str, str]) -> tuple[float, Name]:
        if written[0] == "@":
            shown = display_names.get(written[1:].lower(), "")
            return 1.0, self._tags.handle(written[1:], span.start + 1, span.type, lang, shown)
        if written[0] == "#":
            name = self._tags.hashtag(written[1:], span.start + 1, span.type, lang)
            return span.confidence - (KNOWN_HASHTAG if self._is_known(name.key, lang) else UNKNOWN_HASHTAG), name
        key = _key(written)
        margin = span.confidence - (KNOWN_WORDS if self._is_known(key, lang) else UNKNOWN_WORDS)
        if margin >= 0 and lang == "tr" and written.isascii() and written.islower():
            written = " ".join(capitalise(self._speller(lang).deasciify(word), lang) for word in key.split())
        return margin, Name(span.start, span.end, span.type, key, written)

    def _look_up(self, key: str, lang: str) -> bool:
        senses, nil = self._senses.of(key, None, lang)
        if not senses or senses[0].weight < nil:
            return False
        capitalisation = self._knowledge.ngrams(lang).capitalisation(key)
        if capitalisation is None:
            return senses[0].entity.type != "Thing"
        return capitalisation >= NAME_CAPITALISATION
