"""The knowledge base as its readers see it: memory-mapped, so it opens at once and processes share it."""

import math
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.annotations import EntityType
from engine.errors import InputError
from engine.knowledge import takeovers
from engine.knowledge.checksums import file_state, is_whole
from engine.knowledge.files import Files, Lexicon, Lists
from engine.knowledge.keys import alias_key, split_key
from engine.knowledge.manifest import DamagedError, Manifest, read_manifest
from engine.knowledge.ngrams import Ngrams
from engine.knowledge.own import Own, read_own
from engine.knowledge.values import TYPES, Alias, Candidate, Entity, Kind

AMBIGUOUS = 128
"""Set in an alias's flags, whose lower bits hold its type."""
CACHED_LOOKUPS = 20_000
RECENT_LOOKUPS = 256
POSTINGS_AT_ONCE = 2048


class KnowledgeBase:
    """One whole version. It stays valid after the folder has moved on to another."""

    def __init__(self, folder: Path | None, manifest: Manifest, own: Own) -> None:
        self.folder = folder
        self.version = _version(manifest, own)
        self.languages = manifest.languages
        self._top = math.log1p(manifest.top_popularity)
        self._file_state = file_state(folder, manifest) if folder else ""
        files = Files((folder or Path()) / manifest.data_folder, manifest.sizes)

        self._keys = Lexicon(files, "entities")
        self._types = files.array("entities.types", "B")
        self._popularity = files.array("entities.popularity", "f")
        self._descriptions = Lists(files, "descriptions", "B")
        self._other_keys = Lexicon(files, "other_keys")
        self._other_keys_entity = files.array("other_keys.entities", "I")
        self._former_keys = Lexicon(files, "history.keys")
        self._former_keys_entity = files.array("history.entities", "I")
        self._takeovers = cache(partial(takeovers.decode, files.array(takeovers.FILE_NAME, "B")))
        self._titles = Lists(files, "titles")
        self._links = Lists(files, "links")
        self._category_names = Lexicon(files, "categories")
        self._category_sizes = files.array("categories.sizes", "I")
        self._categories = Lists(files, "memberships")

        self._aliases = Lexicon(files, "aliases")
        self._alias_flags = files.array("aliases.flags", "B")
        self._candidates = Lists(files, "candidates")
        self._link_probability = {lang: files.array(f"{lang}.link_probability", "f") for lang in self.languages}
        self._title_words = Lexicon(files, "title_words")
        self._postings = Lists(files, "postings")
        self._titles_by_length = files.array("titles_by_length", "I")

        self._ngrams = {lang: Ngrams(files, lang, total) for lang, total in manifest.tokens.items()}
        self._no_ngrams = Ngrams(files, "", 0)

        self._entity_at = lru_cache(CACHED_LOOKUPS)(self._read_entity)
        self._entity_number = lru_cache(RECENT_LOOKUPS)(self._keys.find)
        self._category_at = lru_cache(CACHED_LOOKUPS)(self._category_names.__getitem__)
        self._alias_number = lru_cache(RECENT_LOOKUPS)(self._aliases.find)
        self._languages_in = lru_cache(None)(self._read_languages)
        self.alias = lru_cache(CACHED_LOOKUPS)(self._read_alias)
        """What an alias key may mean, or None."""
        self.best_known_containing = lru_cache(RECENT_LOOKUPS)(self._read_best_known)
        """The alias keys of the titles with a word whose articles are most popular, unless not of a type."""
        self._own_entities: dict[str, Entity] = {}
        self._own_aliases: dict[str, Entity] = {}
        self.own_aliases = self._own_aliases.keys()
        """The alias keys that the operator added."""
        self._add(own)

    @classmethod
    def open(cls, folder: Path, missing_ok: bool = False) -> "KnowledgeBase":
        while True:
            manifest, own = read_manifest(folder), read_own(folder)
            if manifest is None and not own.version and not missing_ok:
                raise InputError(f"There is no knowledge base in {folder}: make one with `quartile knowledge build`.")
            try:
                if manifest and not is_whole(folder, manifest):
                    raise ValueError("its files do not match their checksum")
                return cls(folder, manifest or Manifest(), own)
            except (OSError, RuntimeError, ValueError) as error:
                # Unless a swap has just removed the version that was being opened.
                if read_manifest(folder) == manifest:
                    raise DamagedError(folder, error) from error

    @classmethod
    def empty(cls) -> "KnowledgeBase":
        return cls(None, Manifest(), Own())

    def is_current(self) -> bool:
        """Whether its folder still serves these very files, undamaged, with the same entities of the operator's."""
        if self.folder is None:
            return False
        manifest = read_manifest(self.folder) or Manifest()
        return (
            self.version == _version(manifest, read_own(self.folder))
            and self._file_state == file_state(self.folder, manifest)
            and (not manifest.sizes or is_whole(self.folder, manifest))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return (KnowledgeBase.open, (self.folder, True)) if self.folder else (KnowledgeBase.empty, ())

    def __len__(self) -> int:
        return len(self._keys) + sum(entity.id >= len(self._keys) for entity in self._own_entities.values())

    # By alias key

    def has_alias(self, key: str) -> bool:
        return self._alias_number(key) is not None or key in self._own_aliases

    def first_type(self, key: str) -> EntityType | None:
        """Of the alias's best candidate, without reading the others."""
        number = self._aliases.find(key)
        fields = self._candidates[number] if number is not None else ()
        return _type(self._types[fields[0]]) if fields else None

    def link_probability(self, key: str, lang: str) -> float | None:
        """The chance that an article which uses the phrase makes it a link."""
        if key in self._own_aliases:
            return 1.0
        number, probabilities = self._aliases.find(key), self._link_probability.get(lang)
        return probabilities[number] if number is not None and probabilities and probabilities[number] >= 0 else None

    def titles_containing(self, key: str, limit: int = 10) -> list[str]:
        """The alias keys of longer titles and redirects that have these words in a row, shortest first."""
        found: list[str] = []
        for rank in self._titles_with_all(set(key.split())):
            title = self._aliases[self._titles_by_length[rank]]
            if title != key and f" {key} " in f" {title} ":
                found.append(title)
                if len(found) == limit:
                    break
        return found

    def _read_best_known(self, word: str, kind: EntityType | None, limit: int) -> list[str]:
        number = self._title_words.find(word)
        if number is None:
            return []
        aliases = np.asarray(self._titles_by_length)[np.asarray(self._postings[number][:POSTINGS_AT_ONCE])]
        aliases, entities = self._candidates.firsts(aliases)
        popularity = np.asarray(self._popularity)[entities]
        if kind:
            types = np.asarray(self._types)[entities]
            popularity[(types != TYPES.index(kind) + 1) & (types != 0)] = 0
        best = np.argsort(-popularity, kind="stable")[:limit]
        return [self._aliases[alias] for alias in aliases[best[popularity[best] > 0]].tolist()]

    def ngrams(self, lang: str) -> Ngrams:
        return self._ngrams.get(lang, self._no_ngrams)

    # By entity key

    def entity(self, key: str) -> Entity | None:
        """The entity with this key, title in another language, or former title."""
        if key in self._own_entities:
            return self._own_entities[key]
        number = self._entity_number(key)
        if number is None and (other := self._other_keys.find(key)) is not None:
            number = self._other_keys_entity[other]
        if number is None and (former := self._former_keys.find(key)) is not None:
            number = self._former_keys_entity[former]
        return None if number is None else self._entity_at(number)

    def is_only_own(self, key: str) -> bool:
        """Whether the operator added the entity, and no Wikipedia article is known for it."""
        return key in self._own_entities and self._own_entities[key].id >= len(self._keys)

    def has_article(self, key: str) -> bool:
        return self.entity(key) is not None and not self.is_only_own(key)

    def current_key(self, key: str) -> str:
        """What a key from any earlier version is called now. Unknown keys stay as they are."""
        entity = self.entity(key)
        return entity.key if entity else key

    def moved_key(self, key: str, made_by: str) -> str:
        """Where the article went that an earlier version knew by this key, if its title now means another."""
        return key if self.version.partition("+")[0] in made_by else takeovers.follow(key, made_by, self._takeovers())

    def key_as_typed(self, text: str) -> str:
        """The key of the entity that a person means by a title, even in the wrong case. Else the text, tidied."""
        typed = " ".join(unicodedata.normalize("NFC", text).replace("_", " ").split())
        if self.entity(typed) is None and (alias := self.alias(alias_key(typed))):
            titled = [candidate.entity.key for candidate in alias.candidates if Kind.TITLE in candidate.kinds]
            if len(titled) == 1 and typed.islower():
                return titled[0]
        return self.current_key(typed)

    def title(self, key: str, lang: str) -> str | None:
        if entity := self.entity(key):
            for other in (entity.key, *(self._other_keys[number] for number in self._titles[entity.id])):
                title_lang, title = split_key(other)
                if title_lang == lang:
                    return title
        return None

    def description(self, key: str) -> str:
        entity = self.entity(key)
        return str(self._descriptions[entity.id], "utf-8") if entity else ""

    def categories(self, key: str) -> list[str]:
        """Smallest, so most telling, first."""
        entity = self.entity(key)
        return list(map(self._category_at, self._categories[entity.id])) if entity else []

    def category_size(self, name: str) -> int:
        number = self._category_names.find(name)
        return 0 if number is None else self._category_sizes[number]

    def related(self, key: str, limit: int = 10) -> list[str]:
        """The keys of the entities that this one links to: those that link back first, then by popularity."""
        entity = self.entity(key)
        if entity is None:
            return []
        order = sorted(self._links[entity.id], key=lambda n: (not self._links_to(n, entity.id), -self._popularity[n]))
        return [self._keys[number] for number in order[:limit]]

    def links(self, entity: Entity) -> NDArray[np.uint32]:
        """The sorted ids of the entities that this one's articles link to."""
        return np.frombuffer(self._links[entity.id], np.uint32)

    def relatedness(self, one: Entity, other: Entity) -> float:
        """0 to 1: a third for a link each way, and a third for the overlap of their links and categories."""
        if one.id == other.id:
            return 1.0
        ours, theirs = set(self._links[one.id]), set(self._links[other.id])
        our_topics, their_topics = set(self._categories[one.id]), self._categories[other.id]
        shared = len(ours & theirs) + len(our_topics.intersection(their_topics))
        overlap = shared and shared / math.sqrt((len(ours) + len(our_topics)) * (len(theirs) + len(their_topics)))
        return ((other.id in ours) + (one.id in theirs) + overlap) / 3

    def _links_to(self, source: int, target: int) -> bool:
        targets = self._links[source]
        place = bisect_left(targets, target)
        return place < len(targets) and targets[place] == target

    def _read_entity(self, number: int) -> Entity:
        key, popularity = self._keys[number], self._popularity[number]
        # Where no links were counted, no article is known to be obscure.
        prominence = min(1.0, math.log1p(popularity) / self._top) if self._top else 0.5
        return self._own_entities.get(key) or Entity(number, key, _type(self._types[number]), popularity, prominence)

    def _read_languages(self, mask: int) -> tuple[str, ...]:
        return tuple(lang for bit, lang in enumerate(self.languages) if mask >> bit & 1)

    def _read_alias(self, key: str) -> Alias | None:
        if own := self._own_aliases.get(key):
            return Alias(key, (Candidate(own, 0, Kind.OWN | Kind.TITLE, self.languages),), own.type, False)
        number = self._alias_number(key)
        if number is None:
            return None
        fields, flags = iter(self._candidates[number]), self._alias_flags[number]
        candidates = [
            Candidate(self._entity_at(entity), count, _KINDS[packed & 255], self._languages_in(packed >> 8))
            for entity, count, packed in zip(fields, fields, fields, strict=True)
        ]
        return Alias(key, tuple(candidates), _type(flags & ~AMBIGUOUS), flags >= AMBIGUOUS)

    def _titles_with_all(self, words: set[str]) -> Iterator[int]:
        postings = []
        for word in words:
            number = self._title_words.find(word)
            if number is None:
                return
            postings.append(np.frombuffer(self._postings[number], np.uint32))
        postings.sort(key=len)
        for start in range(0, len(postings[0]) if postings else 0, POSTINGS_AT_ONCE):
            ranks = postings[0][start : start + POSTINGS_AT_ONCE]
            for others in postings[1:]:
                ranks = ranks[others.take(others.searchsorted(ranks), mode="clip") == ranks]
            yield from ranks.data

    def _add(self, own: Own) -> None:
        for number, (key, kind) in enumerate(own.entities.items(), len(self._keys)):
            known = self.entity(key) or Entity(number, key, None, 0.0, 0.5)
            entity = Entity(known.id, known.key, kind or known.type, known.popularity, known.prominence)
            self._own_entities[key] = self._own_entities[known.key] = entity
        self._entity_at.cache_clear()
        for alias, key in own.aliases.items():
            self._own_aliases[alias] = self._own_entities[key]


_KINDS = [Kind(bits) for bits in range(256)]


def _type(code: int) -> EntityType | None:
    return TYPES[code - 1] if code else None


def _version(manifest: Manifest, own: Own) -> str:
    return (manifest.version or "none") + (f"+{own.version}" if own.version else "")
