"""The thesis's score: the sum over a post's entities of their score times their count (equation 3.21)."""

from collections import Counter
from functools import cached_property

import numpy as np

from engine.interests.graph import Interests
from engine.interests.ratings import WORTH
from engine.interests.sparse import Bag, floats, term_ids
from engine.ranking.pool import Candidates
from engine.ranking.ranking import Grounds, Ranking
from engine.reasons import Reason

RATING_POSTS = 3
"""The thesis has no feedback. Here a rating of 3 or 0 adds or takes away as much as this many of one's own posts."""
STATED_POSTS = 10


class ThesisRanking(Ranking):
    def __init__(self, interests: Interests, candidates: Candidates, friend_ranks: bool) -> None:
        super().__init__(interests, candidates)
        feedback = [(key, STATED_POSTS * stance) for key, stance in interests.stated.items()]
        for rating in interests.rating_model.ratings:
            feedback += [(m.key, RATING_POSTS * WORTH[rating.value]) for m in rating.item.annotation.mentions]
        graph = interests.thesis_scores(friend_ranks)
        ids = np.append(graph.ids, term_ids(key for key, _ in feedback))
        self._entities = interests.kept(Bag.summed(ids, np.append(graph.weights, floats(w for _, w in feedback))))
        self.scores = candidates.contents.mentions.dot(self._entities)

    @cached_property
    def grounds(self) -> Grounds:
        """The thesis has no chances: any post with a positive score will do."""

        def reasons(ranking: Ranking, place: int) -> tuple[Reason, ...]:
            return tuple(term for term in ranking.terms(place)[:2] if term.amount > 0)

        wanted, fits = self.scores > 0, np.zeros((0, len(self.scores)), np.float32)
        return Grounds(wanted.astype(np.float32), np.zeros_like(wanted), self.scores < 0, (), fits, reasons)

    def _terms(self, place: int) -> list[Reason]:
        mentions = self.candidates[place].item.annotation.mentions
        counts, names = Counter(mention.key for mention in mentions), {m.key: m.name for m in mentions}
        scores = self._entities.at(term_ids(counts)).tolist()
        return [
            Reason("entity", score * counts[key], key, names[key]) for key, score in zip(counts, scores, strict=True)
        ]
