"""What typed interests and edits of the profile add to a score."""

import numpy as np

from engine.interests.graph import STATED, Interests
from engine.interests.sparse import Bag, Floats, Ints
from engine.interests.terms import meanings_of, stack_vectors
from engine.ranking.phrases import containing
from engine.ranking.pool import Candidates
from engine.readers import Preference
from engine.reasons import Reason

INTEREST, AUTHOR = 6.0, 3.0
NEAR, SAME = 0.4, 0.8
"""Cosines at which a post begins to mean a typed phrase, and means it fully."""
LITERAL = 0.6
"""What the words alone are worth, where the meaning is known: "space" is also on disks and in car parks."""
FURTHER_WISHES = 0.15
"""A post counts fully for the wish that it fits best. Being a little near to many is no match."""


class TypedInterests:
    def __init__(self, interests: Interests, candidates: Candidates) -> None:
        self._stated = [preference for preference in interests.reader.preferences if preference.stance in STATED]
        matches = [_match(preference, interests, candidates) for preference in self._stated]
        self._amounts = np.array(matches, np.float32).reshape(len(matches), len(candidates))
        topics = np.flatnonzero([wish.stance == "more" and wish.kind != "author" for wish in self._stated])
        self.count = len(topics)
        """Of the subjects that the reader asked for."""
        self.best: Ints = np.full(len(candidates), -1, np.int32)
        """Which of them each candidate fits best, or -1."""
        if self.count:
            fits = self._amounts[topics]
            best = fits.argmax(axis=0)
            self._amounts[topics] = fits * np.where(np.arange(self.count)[:, None] == best, 1, FURTHER_WISHES)
            self.best = np.where(fits.any(axis=0), best, -1).astype(np.int32)
        self.scores: Floats = self._amounts.sum(axis=0)

    def terms(self, place: int) -> list[Reason]:
        return [
            Reason("you_rated" if wish.kind == "author" else wish.kind, amount, wish.key, wish.label)
            for wish, amount in zip(self._stated, self._amounts[:, place].tolist(), strict=True)
        ]


def _match(wish: Preference, interests: Interests, candidates: Candidates) -> Floats:
    sign = STATED[wish.stance]
    if wish.kind == "author":
        return candidates.per_account([(wish.key, sign * AUTHOR)])[candidates.writers]
    nearness: Floats = np.zeros(len(candidates), np.float32)
    literal = 1.0
    if wish.annotation and len(vector := wish.annotation.vector) == candidates.meanings.shape[1] > 0:
        cosines = candidates.meanings @ meanings_of(stack_vectors([vector]))[0]
        nearness, literal = np.clip((cosines - NEAR) / (SAME - NEAR), 0, 1), LITERAL
    if wish.kind == "entity":
        # Asking for one entity is not asking for its whole field, and less of it says nothing about the field.
        fit = (candidates.contents.mentions.dot(Bag.of({wish.key: 1})) > 0) + 0.25 * (sign > 0) * nearness
    else:
        fit = literal * containing(wish.key, candidates) + 0.8 * nearness
    return np.asarray(sign * INTEREST * fit, np.float32)
