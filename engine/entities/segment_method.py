"""The thesis's way to find entities: preprocess, segment, validate. It ignores capitals and finds concepts too."""

from functools import lru_cache, partial

from engine.annotations import Mention
from engine.entities.segmentation import Corpus, Phrase, Stickiness, segment
from engine.entities.validation import Match, validate
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.keys import display_name
from engine.text.preprocessing import Word, presegment
from engine.text.spelling import Speller
from engine.text.turkish import stems

CACHED_PHRASES = 30_000
# A base imported without n-grams still knows its titles.
_WORDS_IF_UNCOUNTED = 1_000_000


class WikipediaCorpus:
    def __init__(self, knowledge: KnowledgeBase, lang: str) -> None:
        self._knowledge = knowledge
        self._ngrams = knowledge.ngrams(lang)
        self._lang = lang
        self.probability = lru_cache(CACHED_PHRASES)(self._probability)

    def _probability(self, phrase: Phrase) -> float:
        count = self._count(" ".join(phrase))
        if not count and self._lang == "tr":
            count = max((self._count(" ".join((*phrase[:-1], stem))) for stem in stems(phrase[-1])), default=0)
        return count / (self._ngrams.total or _WORDS_IF_UNCOUNTED)

    def _count(self, key: str) -> int:
        """Rare phrases are pruned from the counts, but a title occurs at least once."""
        return self._ngrams.count(key) or self._knowledge.has_alias(key)


class SegmentMethod:
    """For one language. Counts come from the knowledge base unless another corpus is given."""

    def __init__(
        self, knowledge: KnowledgeBase, lang: str, stickiness: Stickiness | None = None, corpus: Corpus | None = None
    ) -> None:
        self._lang = lang
        self._speller = Speller(knowledge.ngrams(lang), lang)
        self._stickiness = partial((stickiness or Stickiness()).of, corpus=corpus or WikipediaCorpus(knowledge, lang))
        self._validate = lru_cache(CACHED_PHRASES)(partial(validate, lang=lang, knowledge=knowledge))
        self._matches = lru_cache(CACHED_PHRASES)(self._find_matches)

    def runs(self, text: str) -> list[list[Word]]:
        return presegment(text, self._lang, self._speller)

    def mentions(self, text: str) -> tuple[Mention, ...]:
        return tuple(
            Mention(run[first].start, run[last - 1].end, entity.type or "Thing", entity.key, display_name(entity.key))
            for run in self.runs(text)
            for entity, first, last in self._matches(tuple([word.key for word in run]))
        )

    def _find_matches(self, words: Phrase) -> list[Match]:
        return [
            Match(match.entity, start + match.first, start + match.last)
            for start, end in segment(words, self._stickiness)
            if (match := self._validate(words[start:end]))
        ]
