"""Choosing among a name's senses by the rest of its post, and spreading the choice to similar names."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from engine.annotations import Mention
from engine.entities.names import Name
from engine.entities.nil import core_name, nil_key
from engine.entities.senses import CACHED_NAMES, Sense, Senses
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.keys import alias_key, display_name
from engine.knowledge.values import Entity
from engine.text.function_words import FUNCTION_WORDS
from engine.text.turkish import uninflected

# A link needs this share of the weight of all senses and NIL.
SURE_SHARE = 0.45
# With this share nothing in a post would change the choice, so the post is not read.
SETTLED_SHARE = 0.95
# A sense's weight is multiplied by up to these.
PER_SHARED_WORD = 3.0
PER_SHARED_TOPIC = 1.5
COHERENCE = 20.0
_CACHED_CLUES = 4_000
_MOST_SHARED_WORDS = 3
_MOST_CATEGORIES = 8
# Names and characters on each side that count as context, which keeps long texts linear.
_NEIGHBOURS = 3
_CONTEXT = 300
_NO_CLUE = FUNCTION_WORDS["en"] | FUNCTION_WORDS["tr"] | {"people", "new", "first", "known", "time", "https", "com"}


class Linker:
    def __init__(self, knowledge: KnowledgeBase, senses: Senses) -> None:
        self._knowledge = knowledge
        self._senses = senses
        self._clues = lru_cache(_CACHED_CLUES)(self._read_clues)
        self._relatedness = lru_cache(_CACHED_CLUES)(knowledge.relatedness)
        self._label = lru_cache(CACHED_NAMES)(self._read_label)

    def link(self, text: str, lang: str, names: Sequence[Name]) -> tuple[Mention, ...]:
        meanings = [self._senses.of(name.key, name.type, lang) for name in names]
        for place, (name, after) in enumerate(pairwise(names)):
            # Paris, Texas
            if after.type == "Location" == name.type and self._knowledge.has_alias(both := f"{name.key} {after.key}"):
                within = self._senses.of(both, "Location", lang)
                if within.senses and ", " in within.senses[0].entity.key:
                    meanings[place] = within
        mentions = []
        for place, (name, (senses, nil)) in enumerate(zip(names, meanings, strict=True)):
            nil *= name.caution
            entity = choose(senses, nil, SETTLED_SHARE)
            if senses and not entity:
                around = range(max(0, place - _NEIGHBOURS), min(len(names), place + _NEIGHBOURS + 1))
                others = [
                    meanings[n].senses[0].entity for n in around if meanings[n].senses and names[n].key != name.key
                ]
                entity = choose(self._in_context(senses, name, text, others), nil, SURE_SHARE)
            if entity:
                label = self._label(entity.key, lang)
                mentions.append(Mention(name.start, name.end, entity.type or name.type, entity.key, label))
            else:
                mentions.append(Mention(name.start, name.end, name.type, nil_key(name.key), name.label))
        return _spread(names, mentions, lang) if len(names) > 1 else tuple(mentions)

    def _in_context(self, senses: Sequence[Sense], name: Name, text: str, others: list[Entity]) -> list[Sense]:
        words = set(alias_key(text[max(0, name.start - _CONTEXT) : name.end + _CONTEXT]).split())
        words.difference_update(name.key.split())
        topics = frozenset().union(*[self._clues(other.key) for other in others]) - words
        weighed = []
        for entity, weight in senses:
            shared = min(len(self._clues(entity.key) & words), _MOST_SHARED_WORDS)
            related = max([self._relatedness(entity, other) for other in others], default=0.0)
            alike = min(len(self._clues(entity.key) & topics), _MOST_SHARED_WORDS)
            weighed.append(
                Sense(entity, weight * PER_SHARED_WORD**shared * PER_SHARED_TOPIC**alike * COHERENCE**related)
            )
        return weighed

    def _read_clues(self, key: str) -> frozenset[str]:
        """The words of an entity's title, description and categories."""
        about = [key, self._knowledge.description(key), *self._knowledge.categories(key)[:_MOST_CATEGORIES]]
        return frozenset(word for word in alias_key(" ".join(about)).split() if len(word) > 2) - _NO_CLUE

    def _read_label(self, key: str, lang: str) -> str:
        return display_name(self._knowledge.title(key, lang) or key)


def choose(senses: Sequence[Sense], nil: float, share: float) -> Entity | None:
    """The heaviest sense, if it has that share of all the weight."""
    best, most, total = None, nil, nil
    for entity, weight in senses:
        total += weight
        if weight > most:
            best, most = entity, weight
    return best if most >= share * total else None


def _spread(names: Sequence[Name], mentions: list[Mention], lang: str) -> tuple[Mention, ...]:
    """Within a post, a repeat, a person's first or last name and initials mean what the fuller name means."""
    meant: dict[str, Mention] = {}
    for name, mention in zip(names, mentions, strict=True):
        if " " in name.key and len(words := core_name(name.key).split()) > 1:
            if mention.type in ("Person", "Character"):
                meant.setdefault(words[-1], mention)
                meant.setdefault(words[0], mention)
            elif len(initials := "".join([word[0] for word in words if word not in _NO_CLUE])) > 2:
                meant.setdefault(initials, mention)
    linked = {name.key: mention for name, mention in zip(names, mentions, strict=True) if mention.linked}
    by_key = {name.key: mention for name, mention in zip(names, mentions, strict=True)} if lang == "tr" else {}
    for place, (name, mention) in enumerate(zip(names, mentions, strict=True)):
        source = meant.get(core_name(name.key)) if meant else None
        # George Washington's post may name the city too.
        if source and mention.linked and (name.type == "Location" or (not source.linked and name.type != "Person")):
            source = None
        if not (source or mention.linked):
            source = linked.get(name.key)
            if by_key and not source:
                source = next(filter(None, map(by_key.get, uninflected(name.key))), None)
        if source:
            mentions[place] = Mention(name.start, name.end, source.type, source.key, source.name)
    return tuple(mentions)
