"""What the knowledge base alone takes for a name."""

import re
from functools import lru_cache

from engine.annotations import EntityType
from engine.entities.senses import CACHED_NAMES, Senses
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.keys import alias_key

# How often Wikipedia must capitalise a phrase: for it to support the tagger's guess, and to overrule the tagger.
SUPPORTING = 0.6
OVERRULING = 0.9
LONGEST_PHRASE = 6

_CAPITAL = "[A-ZÀ-ÖØ-ÞĞİŞ]"
_WORD = rf"(?:(?:[A-Z]\.){{2,}}|{_CAPITAL}\w*(?:['’](?={_CAPITAL})\w+)?)"
_RUN = re.compile(rf"(?<![\w@#/.]){_WORD}(?:(?:[ -]| (?:of|of the|the|and|for|&) ){_WORD}){{1,12}}(?: \d\d?\b)?")
_RUN_WORD = re.compile(r"[^ -]+")

Found = tuple[int, int, str, EntityType]


class Gazetteer:
    def __init__(self, knowledge: KnowledgeBase, senses: Senses) -> None:
        self._knowledge = knowledge
        self._senses = senses
        self._is_empty = not knowledge
        self.knows = lru_cache(CACHED_NAMES)(self._knows)
        """Whether an alias key is usually a name, in a language."""
        self._in_run = lru_cache(CACHED_NAMES)(self._search_run)

    def phrases(self, text: str, lang: str) -> list[Found]:
        """Capitalised names of several words: their offsets, alias keys and types."""
        if self._is_empty:
            return []
        return [
            (run.start() + start, run.start() + end, key, kind)
            for run in _RUN.finditer(text)
            for start, end, key, kind in self._in_run(run[0], lang)
        ]

    def _knows(self, key: str, lang: str) -> bool:
        if not self._knowledge.has_alias(key) and lang != "tr":
            return False
        senses, nil = self._senses.of(key, None, lang)
        if not senses or senses[0].weight < nil:
            return False
        capitalisation = self._knowledge.ngrams(lang).capitalisation(key)
        return senses[0].entity.type != "Thing" if capitalisation is None else capitalisation >= SUPPORTING

    def _search_run(self, run: str, lang: str) -> list[Found]:
        """Longest first, from the left."""
        words = list(_RUN_WORD.finditer(run))
        found: list[Found] = []
        for first, opening in enumerate(words[:-1]):
            if (found and opening.start() < found[-1][1]) or opening[0].islower() or opening[0] == "The":
                continue
            for closing in words[first + LONGEST_PHRASE - 1 : first : -1]:
                key = alias_key(run[opening.start() : closing.end()])
                if not closing[0].islower() and (kind := self._type_if_sure(key, lang)):
                    found.append((opening.start(), closing.end(), key, kind))
                    break
        return found

    def _type_if_sure(self, key: str, lang: str) -> EntityType | None:
        if not (self._knowledge.has_alias(key) and self.knows(key, lang)):
            return None
        kind = self._senses.of(key, None, lang).senses[0].entity.type
        capitalisation = self._knowledge.ngrams(lang).capitalisation(key)
        return kind if kind != "Thing" and (capitalisation is None or capitalisation >= OVERRULING) else None
