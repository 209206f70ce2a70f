"""Candidates with their scores for one reader."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from engine.interests.graph import Interests
from engine.interests.sparse import Floats, Ints, Mask
from engine.ranking.pool import Candidates
from engine.reasons import Reason

NEGLIGIBLE = 1e-6


class Ranking(ABC):
    """Every array has a value per candidate."""

    scores: Floats
    evidence: Mask
    """Whether anything known of the reader speaks for the post."""
    unwanted: Mask
    """Whether the reader's ratings or edits speak against it."""
    appeal: Floats
    """The part of the score that would be the same for anyone."""

    def __init__(self, interests: Interests, candidates: Candidates) -> None:
        self.interests, self.candidates = interests, candidates
        self.wishes = 0
        """How many subjects the reader asked for."""
        self.wish: Ints = np.full(len(candidates), -1, np.int32)
        """Which of them a post fits best, or -1."""

    @cached_property
    def order(self) -> Ints:
        """Places of the candidates, best first. The newer of two equals wins."""
        return np.lexsort((-self.candidates.appeared_at, -self.scores)).astype(np.int32)

    def terms(self, place: int) -> list[Reason]:
        """All terms of a candidate's score, largest first. They add up to it."""
        merged: dict[tuple[str, str], Reason] = {}
        for term in self._terms(place):
            earlier = merged.get((term.kind, term.key))
            amount = term.amount + (earlier.amount if earlier else 0)
            merged[term.kind, term.key] = Reason(term.kind, amount, term.key, term.label)
        return sorted((t for t in merged.values() if abs(t.amount) > NEGLIGIBLE), key=lambda term: -term.amount)

    @abstractmethod
    def _terms(self, place: int) -> list[Reason]: ...
