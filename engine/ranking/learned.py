"""The default score: what the shipped model infers, plus what the reader has said outright.

    score = trust × (author + content + form + sharers + follows + engagement + age) + ratings + typed interests

The terms in brackets are log odds of a repost. `trust` falls as ratings and typed interests accumulate.
"""

import numpy as np

from engine.interests.decay import DAY
from engine.interests.graph import Interests
from engine.interests.sparse import Bag, Floats, Ints, Mask, Table
from engine.ranking.model import Model
from engine.ranking.pool import Candidates
from engine.ranking.ranking import NEGLIGIBLE, Ranking
from engine.ranking.signals import (
    CONTENT,
    author_signals,
    closeness,
    content_signals,
    post_signals,
    term_profiles,
)
from engine.ranking.subjects import Subjects
from engine.ranking.typed_interests import TypedInterests
from engine.reasons import Reason, ReasonKind

# Set by hand, in log odds: the training data has no follow lists, counts or reposts among its candidates.
SHARER, SHARER_BY_RANK, MANY_SHARERS = 0.5, 1.5, 3
FOLLOWED, CHOSEN = 0.7, 1.5
ENGAGEMENT = 0.4
AGE_PER_DAY, AGE_PER_LATER_DAY = -0.02, -0.4

RATINGS = 18.0
"""What a predicted rating of 3 adds."""
LEAST_TRUST, TRUST_HALVED_BY = 0.25, 4
"""The latter in likes and dislikes. A typed interest counts as two."""
NOTICEABLE = 0.5
"""The least that counts as evidence for or against a post."""
VETO = 2.0
"""Ratings and edits that take this much from a post overrule any other evidence for it."""
NAMED, STRONG_CONTENT = 0.3, 2.0
"""The least evidence from the graph's entities, and from words, of which one or two match by chance."""


class LearnedRanking(Ranking):
    def __init__(self, interests: Interests, candidates: Candidates, model: Model) -> None:
        super().__init__(interests, candidates)
        reader, rating_model, contents, writers = (
            interests.reader,
            interests.rating_model,
            candidates.contents,
            candidates.writers,
        )
        self._wishes = TypedInterests(interests, candidates)
        self.wishes, self.wish = self._wishes.count, self._wishes.best
        said = rating_model.confidence + 2 * self.wishes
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
        sharing = np.bincount(candidates.shared, self._sharer_worth[candidates.sharers], len(candidates))
        self._sharing = MANY_SHARERS * np.log1p(sharing / MANY_SHARERS)
        follows = [(key, FOLLOWED) for key in reader.follows - reader.dropped] + [(k, CHOSEN) for k in reader.chosen]
        self._followed = candidates.per_account(follows)[writers]
        self._engagement = ENGAGEMENT * candidates.pool.form.engagement[candidates.rows]
        days = np.maximum(interests.now.timestamp() - candidates.appeared_at, 0) / DAY
        self._age = AGE_PER_DAY * np.minimum(days, 1) + AGE_PER_LATER_DAY * np.maximum(days - 1, 0)
        self.appeal = (form + self._engagement + self._age).astype(np.float32)
        inferred = author[writers] + content + self._sharing + self._followed + self.appeal

        self._rated: dict[ReasonKind, tuple[Table, Bag]] = {
            "entity": (contents.entities, interests.rated_entities),
            "category": (contents.categories, rating_model.categories),
            "word": (contents.words, interests.kept(rating_model.words)),
        }
        self._like_rated = RATINGS * rating_model.of_meanings(candidates.meanings)
        self._author_rated = RATINGS * candidates.per_account(rating_model.authors.items())[writers]
        explicit = self._like_rated + self._author_rated + RATINGS * sum(t.dot(bag) for t, bag in self._rated.values())
        explicit = explicit + self._wishes.scores

        self.scores = (self._trust * inferred + explicit).astype(np.float32)
        self.unwanted = explicit < -NOTICEABLE
        tied = (authors["shares"] + authors["mentions"] + ranks)[writers] + self._followed + self._sharing > 0
        self.evidence = self._weigh_evidence(tied, content, explicit.astype(np.float32))

    def _weigh_evidence(self, tied: Mask, content: Floats, explicit: Floats) -> Mask:
        about = self._signals["content"]
        named = about["own_entities"] + about["friends_entities"] + about["related_entities"] > NAMED
        in_favour = tied | named | (about["theme"] > 1) | (content > STRONG_CONTENT) | (explicit > NOTICEABLE)
        # A dislike also lowers its whole field, which may be all that this reader follows.
        usual = min(float(np.median(explicit)), 0) if len(explicit) else 0
        return np.asarray((in_favour | (not self.interests.informed)) & (explicit > usual - VETO))

    def _terms(self, place: int) -> list[Reason]:
        candidates = self.candidates
        writer = candidates.accounts[candidates.writers[place]]
        by_writer = (writer.key, writer.label)
        subjects = Subjects(candidates.pool.item(candidates.rows[place]), self.interests.wikipedia)

        author = self._model["author"].split(self._signals["author"], candidates.writers[place])
        # An account is near above all because of a direct tie, if there is one.
        direct: tuple[ReasonKind, ...] = ("you_share", "you_mention", "engages_you")
        cause: ReasonKind = next((kind for kind in direct if author[kind] > NEGLIGIBLE), "circle")
        inferred = [Reason(cause if kind == "near" else kind, amount, *by_writer) for kind, amount in author.items()]
        for part in ("content", "post"):
            for kind, amount in self._model[part].split(self._signals[part], place).items():
                if kind != "near" and abs(amount) > NEGLIGIBLE:
                    inferred += self._trace(kind, amount, place, subjects)
        sharers = candidates.sharers[candidates.shared == place]
        inferred += self._among("shared_by", float(self._sharing[place]), sharers, self._sharer_worth)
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
            terms += subjects.reasons(kind, row.ids, RATINGS * row.weights * bag.at(row.ids))
        return terms + self._wishes.terms(place)

    def _trace(self, kind: ReasonKind, amount: float, place: int, subjects: Subjects) -> list[Reason]:
        """Divides a group's amount among the terms or accounts that raised its signals."""
        if kind in ("like_yours", "form", "trending"):
            return [Reason(kind, amount)]
        if kind == "names":
            named = self.candidates.named[self.candidates.naming == place]
            return self._among(kind, amount, named, closeness(self._signals["author"]))
        profiles = term_profiles(self.interests, self.candidates)
        row = profiles[CONTENT[kind][0]][0].row(place)
        matches = row.weights * sum(profiles[name][1].at(row.ids) for name in CONTENT[kind])
        shares = matches / max(float(matches.sum()), 1e-30)
        return subjects.reasons(kind, row.ids, (amount * shares).astype(np.float32))

    def _among(self, kind: ReasonKind, amount: float, places: Ints, worth: Floats) -> list[Reason]:
        total = max(float(worth[places].sum()), 1e-30)
        accounts = [(self.candidates.accounts[place], float(worth[place])) for place in places]
        return [Reason(kind, amount * part / total, account.key, account.label) for account, part in accounts]
