"""The default score: what the shipped model infers, plus what the reader has said outright.

    score = trust × (author + content + form + sharers + follows + engagement + age) + ratings + typed interests

The terms in brackets are log odds of a repost. `trust` falls as ratings and typed interests accumulate.
"""

import numpy as np

from engine.interests.decay import DAY
from engine.interests.feedback import account_label
from engine.interests.graph import STATED, Interests
from engine.interests.sparse import Bag, Floats, Ints, Table, term_ids
from engine.interests.terms import stack_vectors, words
from engine.ranking.model import Model
from engine.ranking.phrases import containing
from engine.ranking.pool import Candidates
from engine.ranking.ranking import Ranking
from engine.ranking.signals import (
    CONTENT,
    author_signals,
    closeness,
    content_signals,
    post_signals,
    term_profiles,
)
from engine.readers import Preference
from engine.reasons import Reason, ReasonKind

# Set by hand, in log odds: the training data has no follow lists, counts or reposts among its candidates.
SHARER, SHARER_BY_RANK = 0.5, 1.5
FOLLOWED, CHOSEN = 0.7, 1.5
ENGAGEMENT = 0.4
AGE_PER_DAY, AGE_PER_LATER_DAY = -0.02, -0.4

RATINGS = 12.0
"""What a predicted rating of 3 adds."""
STATED_INTEREST, STATED_AUTHOR = 5.0, 3.0
LEAST_TRUST, TRUST_HALVED_BY = 0.3, 4
PHRASE_NEAR, PHRASE_SAME = 0.15, 0.4
"""Cosines at which a post begins to mean a typed phrase, and means it fully."""
NOTICEABLE = 0.5
"""The least that counts as evidence for or against a post."""


class LearnedRanking(Ranking):
    def __init__(self, interests: Interests, candidates: Candidates, model: Model) -> None:
        super().__init__(interests, candidates)
        reader, taste, contents, writers = interests.reader, interests.taste, candidates.contents, candidates.writers
        stated = [preference for preference in reader.preferences if preference.stance in STATED]
        said = taste.confidence + 2 * sum(preference.stance == "more" for preference in stated)
        self._trust = LEAST_TRUST + (1 - LEAST_TRUST) / (1 + said / TRUST_HALVED_BY)

        self._model = model
        authors = author_signals(interests, candidates)
        self._signals = {
            "author": authors,
            "content": content_signals(interests, candidates, authors),
            "post": post_signals(candidates),
        }
        author, content, form = (model[part](signals) for part, signals in self._signals.items())

        ranks = candidates.per_account((friend.key, friend.rank) for friend in interests.friends)
        self._sharer_worth = np.where(ranks > 0, SHARER + SHARER_BY_RANK * ranks, 0)
        self._sharing = np.bincount(candidates.shared, self._sharer_worth[candidates.sharers], len(candidates))
        follows = [(key, FOLLOWED) for key in reader.follows - reader.dropped] + [(k, CHOSEN) for k in reader.chosen]
        self._followed = candidates.per_account(follows)[writers]
        self._engagement = ENGAGEMENT * candidates.pool.form.engagement[candidates.rows]
        days = np.maximum(interests.now.timestamp() - candidates.appeared_at, 0) / DAY
        self._age = AGE_PER_DAY * np.minimum(days, 1) + AGE_PER_LATER_DAY * np.maximum(days - 1, 0)
        self.appeal = (form + self._engagement + self._age).astype(np.float32)
        inferred = author[writers] + content + _diminishing(self._sharing) + self._followed + self.appeal

        self._rated: dict[ReasonKind, tuple[Table, Bag]] = {
            "entity": (contents.entities, interests.rated_entities),
            "category": (contents.categories, taste.categories),
            "word": (contents.words, taste.words),
        }
        self._like_rated = RATINGS * taste.of_meanings(candidates.meanings)
        self._author_rated = RATINGS * candidates.per_account(taste.authors.items())[writers]
        self._stated = [(preference, self._match(preference)) for preference in stated]
        explicit = self._like_rated + self._author_rated + RATINGS * sum(t.dot(bag) for t, bag in self._rated.values())
        explicit = explicit + sum(amounts for _, amounts in self._stated)

        self.scores = (self._trust * inferred + explicit).astype(np.float32)
        self.unwanted = explicit < -NOTICEABLE
        tied = (authors["shares"] + authors["mentions"] + ranks)[writers] + self._followed + self._sharing > 0
        self.evidence = (tied | (content > NOTICEABLE) | (explicit > NOTICEABLE)) & (explicit > -4 * NOTICEABLE)

    def _match(self, preference: Preference) -> Floats:
        """What a typed interest or an edit adds to each candidate."""
        candidates, sign = self.candidates, STATED[preference.stance]
        if preference.kind == "author":
            return candidates.per_account([(preference.key, sign * STATED_AUTHOR)])[candidates.writers]
        if preference.kind == "entity":
            match = candidates.contents.mentions.dot(Bag.of({preference.key: 1})) > 0
        else:
            match = containing(preference.key, candidates)
        nearness = np.zeros(len(candidates), np.float32)
        if preference.annotation and len(vector := preference.annotation.vector) == candidates.meanings.shape[1] > 0:
            cosines = candidates.meanings @ self.interests.community.meanings(stack_vectors([vector]))[0]
            nearness = np.clip((cosines - PHRASE_NEAR) / (PHRASE_SAME - PHRASE_NEAR), 0, 1)
        # Only a phrase reaches posts that do not name it; asking for one entity is not asking for its whole field.
        reach = 1 if preference.kind == "phrase" else 0.3 * (sign > 0)
        return np.asarray(sign * STATED_INTEREST * np.where(match, 1 + 0.3 * nearness, reach * nearness), np.float32)

    def _terms(self, place: int) -> list[Reason]:
        candidates = self.candidates
        writer = candidates.accounts[candidates.writers[place]]
        by_writer = (writer.key, account_label(writer))
        labels = self._labels(place)

        author = self._model["author"].split(self._signals["author"], candidates.writers[place])
        inferred = [Reason(kind, amount, *by_writer) for kind, amount in author.items()]
        inferred += [Reason(*term) for term in self._model["post"].split(self._signals["post"], place).items()]
        for kind, amount in self._model["content"].split(self._signals["content"], place).items():
            inferred += self._trace(kind, amount, place, labels)
        sharers = candidates.sharers[candidates.shared == place]
        inferred += self._among("shared_by", float(_diminishing(self._sharing[place])), sharers, self._sharer_worth)
        inferred += [
            Reason("you_follow", float(self._followed[place]), *by_writer),
            Reason("engagement", float(self._engagement[place])),
            Reason("age", float(self._age[place])),
        ]
        terms = [Reason(term.kind, self._trust * term.amount, term.key, term.label) for term in inferred]

        terms.append(Reason("like_rated", float(self._like_rated[place])))
        terms.append(Reason("you_rated", float(self._author_rated[place]), *by_writer))
        for kind, (table, bag) in self._rated.items():
            row = table.row(place)
            terms += _per_term(kind, row.ids, RATINGS * row.weights * bag.at(row.ids), labels)
        for preference, amounts in self._stated:
            kind = "you_rated" if preference.kind == "author" else preference.kind
            terms.append(Reason(kind, float(amounts[place]), preference.key, preference.label))
        return terms

    def _labels(self, place: int) -> dict[tuple[ReasonKind, int], tuple[str, str]]:
        """The key and label of each of the candidate's terms."""
        item = self.candidates.pool.item(self.candidates.rows[place])
        entities = {mention.key: mention.name for mention in item.annotation.mentions}
        categories = [name for key in entities for name in self.interests.wikipedia.categories(key).names]
        named: dict[ReasonKind, dict[str, str]] = {
            "entity": entities,
            "related": entities,
            "category": {name: name for name in categories},
            "word": {word: word for word in words(item.post.content)},
        }
        return {
            (kind, term): subject
            for kind, names in named.items()
            for term, subject in zip(term_ids(names).tolist(), names.items(), strict=True)
        }

    def _trace(
        self, kind: ReasonKind, amount: float, place: int, labels: dict[tuple[ReasonKind, int], tuple[str, str]]
    ) -> list[Reason]:
        """Divides a group's amount among the terms or accounts that raised its signals."""
        if kind == "like_yours":
            return [Reason(kind, amount)]
        if kind == "names":
            named = self.candidates.named[self.candidates.naming == place]
            return self._among(kind, amount, named, closeness(self._signals["author"]))
        profiles = term_profiles(self.interests, self.candidates)
        row = profiles[CONTENT[kind][0]][0].row(place)
        matches = row.weights * sum(profiles[name][1].at(row.ids) for name in CONTENT[kind])
        return _per_term(kind, row.ids, amount * matches / max(float(matches.sum()), 1e-30), labels)

    def _among(self, kind: ReasonKind, amount: float, places: Ints, worth: Floats) -> list[Reason]:
        total = max(float(worth[places].sum()), 1e-30)
        accounts = [(self.candidates.accounts[place], float(worth[place])) for place in places]
        return [Reason(kind, amount * part / total, account.key, account_label(account)) for account, part in accounts]


def _diminishing(sharing: Floats) -> Floats:
    return 3 * np.log1p(sharing / 3)


def _per_term(
    kind: ReasonKind, ids: Ints, amounts: Floats, labels: dict[tuple[ReasonKind, int], tuple[str, str]]
) -> list[Reason]:
    pairs = zip(ids.tolist(), amounts.tolist(), strict=True)
    return [Reason(kind, amount, *labels.get((kind, term), ("", ""))) for term, amount in pairs if amount]
