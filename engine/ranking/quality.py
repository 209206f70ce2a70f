"""The thesis's measures of how well scores match ratings."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple


class Judged(NamedTuple):
    """A card that was scored and then rated."""

    score: float
    recommended: bool
    rating: int


class Quality(NamedTuple):
    rated: int
    liked: float | None
    """The share rated 2 or 3."""
    accuracy: float | None
    """The share that were recommended exactly if they were interesting, which in the thesis is any rating above 0."""
    ndcg: float | None
    """The mean over digests with at least two ratings, not all 0."""


def dcg(ratings: Sequence[int]) -> float:
    """Equation 3.23, in which neither the first nor the second place is discounted."""
    return sum(rating / math.log2(max(place, 2)) for place, rating in enumerate(ratings, 1))


def ndcg(ratings: Sequence[int]) -> float | None:
    """Equation 3.24, of ratings in the order of their scores."""
    return dcg(ratings) / dcg(sorted(ratings, reverse=True)) if any(ratings) else None


def measure(digests: Iterable[Sequence[Judged]]) -> Quality:
    """Over any digests: one subscriber's, one week's, or the whole installation's."""
    cards: list[Judged] = []
    gains = []
    for digest in digests:
        cards += digest
        gain = ndcg([card.rating for card in sorted(digest, key=lambda card: -card.score)])
        if len(digest) > 1 and gain is not None:
            gains.append(gain)
    if not cards:
        return Quality(0, None, None, None)
    liked = fmean(card.rating >= 2 for card in cards)
    accuracy = fmean(card.recommended == (card.rating > 0) for card in cards)
    return Quality(len(cards), liked, accuracy, fmean(gains) if gains else None)
