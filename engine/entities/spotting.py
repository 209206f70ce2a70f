"""Which spans of a post are names: the tagger's view, joined with the knowledge base's."""

from collections.abc import Mapping
from functools import lru_cache

from engine.entities.names import Name
from engine.entities.senses import CACHED_NAMES, Senses
from engine.entities.tagger import Tagged
from engine.entities.tags import Tags
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.keys import alias_key

_key = lru_cache(CACHED_NAMES)(alias_key)


class Spotter:
    def __init__(self, knowledge: KnowledgeBase, senses: Senses, tags: Tags) -> None:
        self._knowledge = knowledge
        self._senses = senses
        self._tags = tags

    def names(self, text: str, lang: str, tagged: Tagged, display_names: Mapping[str, str]) -> list[Name]:
        found = []
        for span in tagged.spans:
            written = text[span.start : span.end]
            if written[0] == "@":
                shown = display_names.get(written[1:].lower(), "")
                name = self._tags.handle(written[1:], span.start + 1, span.type, lang, shown)
            elif written[0] == "#":
                name = self._tags.hashtag(written[1:], span.start + 1, span.type, lang)
            else:
                name = Name(span.start, span.end, span.type, _key(written), written)
            if name.key:
                found.append(name)
        return found
