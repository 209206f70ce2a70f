"""What a reader's ratings say about entities, categories, words, authors and meaning.

A Gaussian process regresses the ratings on all of these at once. Its kernel is a sum, so its prediction splits exactly
into a weight per entity, category, word and author, and a term for meaning. Whatever liked and disliked posts have in
common cancels out, which is how a dislike finds the right thing to blame.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from engine.interests.community import Community
from engine.interests.contents import Contents
from engine.interests.decay import days_before, faded
from engine.interests.sparse import NOTHING, Floats, Table, floats, term_ids
from engine.interests.terms import meanings_of
from engine.interests.wikipedia import Wikipedia
from engine.readers import Rating

WORTH = (-0.7, -0.1, 0.7, 1.0)
"""Of ratings 0 to 3."""
LATEST_RATINGS = 300
HALF_LIFE_DAYS = 45
NOISE = 0.7
"""The variance of a fresh rating. It doubles with each half-life, so new ratings overrule old ones."""
LASTING, DRIFT_DAYS = 0.3, 3.0
"""This share of a taste lasts. The rest drifts with this half-life, so that a change of mind shows within days."""

# The prior variance of each cause of a rating. MOOD is the reader's leaning on every post, and scores none.
ENTITIES, CATEGORIES, WORDS, AUTHOR, MEANING, MOOD = 0.7, 0.15, 0.6, 0.22, 1.6, 0.6


def closeness(cosines: Floats) -> Floats:
    """The kernel for meaning. Near posts count extra, so separate likes are not averaged into one direction."""
    return cosines * (np.float32(0.35) + np.float32(0.65) * cosines)


def _persisting(days: Floats) -> Floats:
    """How much of a taste is the same after so many days."""
    return np.float32(LASTING) + np.float32(1 - LASTING) * faded(days, DRIFT_DAYS)


class RatingModel:
    """Each weight is in units of `WORTH`."""

    def __init__(self, ratings: Sequence[Rating], community: Community, wikipedia: Wikipedia, now: datetime) -> None:
        self.ratings = sorted(ratings, key=lambda rating: (rating.rated_at, rating.item.post.id))[-LATEST_RATINGS:]
        self.entities = self.categories = self.words = NOTHING
        self.authors: dict[str, float] = {}
        self.confidence = 0.0
        """How many fresh likes and dislikes the ratings amount to."""
        self._meanings: Floats = np.zeros((0, 0), np.float32)
        if not self.ratings:
            return

        contents = Contents.of([[rating.item for rating in self.ratings]], community, wikipedia)
        self._meanings = meanings_of(contents.vectors)
        writers = [rating.item.post.writer.key for rating in self.ratings]
        writer_ids = term_ids(writers)
        kernel = (
            MEANING * closeness(self._meanings @ self._meanings.T)
            + ENTITIES * _overlaps(contents.entities)
            + CATEGORIES * _overlaps(contents.categories)
            + WORDS * _overlaps(contents.words)
            + AUTHOR * (writer_ids[:, None] == writer_ids)
            + MOOD
        )
        days = days_before(now, (rating.rated_at for rating in self.ratings))
        kernel *= _persisting(np.abs(days[:, None] - days))
        freshness = np.maximum(faded(days, HALF_LIFE_DAYS), 1e-4)
        worth = floats(WORTH[rating.value] for rating in self.ratings)
        self._pulls = (np.linalg.solve(kernel + np.diag(NOISE / freshness), worth) * _persisting(days)).astype(
            np.float32
        )

        self.confidence = float(np.abs(worth) @ freshness)
        self.entities = contents.entities.mix(ENTITIES * self._pulls)
        self.categories = contents.categories.mix(CATEGORIES * self._pulls)
        self.words = contents.words.mix(WORDS * self._pulls)
        authors: defaultdict[str, float] = defaultdict(float)
        for writer, pull in zip(writers, self._pulls.tolist(), strict=True):
            authors[writer] += AUTHOR * pull
        self.authors = dict(authors)

    def of_meanings(self, meanings: Floats) -> Floats:
        if not self._meanings.size or meanings.shape[1] != self._meanings.shape[1]:
            return np.zeros(len(meanings), np.float32)
        return closeness(meanings @ self._meanings.T) @ (np.float32(MEANING) * self._pulls)


def _overlaps(table: Table) -> Floats:
    return np.asarray((table.matrix @ table.matrix.T).toarray(), np.float32)
