"""How a reader stands to every account in the community, beyond their own actions."""

import numpy as np

from engine.interests.community import Community
from engine.interests.friends import Ties
from engine.interests.history import History
from engine.interests.sparse import Floats, Ints, sum_rows
from engine.readers import Reader

SIMILAR_READERS = 60
FANS = 300
FRIENDS_CAMP = 0.2
"""Places a reader whose own posts are private, and so in no camp, among their friends."""
PROFILE_TERMS = 400


class NetworkFeatures:
    """Each array but `position` has a value for each of the community's rows."""

    def __init__(self, reader: Reader, ties: Ties, history: History, community: Community) -> None:
        unknown = community.size - 1
        own = community.rows(sorted(reader.accounts))
        own = own[own != unknown]
        ones = np.ones(len(own), np.float32)
        self.shares_you = sum_rows(community.shared_by, own, ones)
        self.mentions_you = sum_rows(community.mentioned_by, own, ones)
        self.named_with_you = sum_rows(community.together, own, ones)

        tied = community.rows(ties.rows)
        known = tied != unknown
        tied, strength = tied[known], np.log1p(ties.shares + ties.mentions)[:-1][known]
        targets = np.concatenate([tied, own])
        weights = np.concatenate([strength, ones]) * community.distinction[targets]
        self.same_ties = sum_rows(community.engaged_by, targets, weights / np.sqrt(weights @ weights + 0.1))
        audience = _strongest(sum_rows(community.audiences, own, ones), own[:0])
        self.same_audience = sum_rows(community.audience_of, *audience)
        shared = np.log1p(ties.shares)[:-1][known]
        fans = sum_rows(community.audiences, tied, shared / (np.linalg.norm(shared) + 1))
        self.audience_of_friends = sum_rows(community.audience_of, *_strongest(fans, own[:0], FANS))
        self.position = (
            strength @ community.embedding[tied] / (strength.sum() + 1) * FRIENDS_CAMP + ones @ community.embedding[own]
        )
        self.same_words = community.words.similarity(history.words.strongest(PROFILE_TERMS))
        self.same_entities = community.entities.similarity(history.entities.strongest(PROFILE_TERMS))

        self.shared_by_friends = sum_rows(community.shares, tied, strength / (strength.sum() + 1))
        self.shared_by_same_ties = _votes(community, self.same_ties, own)
        self.shared_by_same_audience = _votes(community, self.same_audience, own)
        self.shared_by_same_words = _votes(community, self.same_words, own)


def _strongest(values: Floats, without: Ints, limit: int = SIMILAR_READERS) -> tuple[Ints, Floats]:
    rows = np.flatnonzero(values).astype(np.int32)
    for row in without:
        rows = rows[rows != row]
    if len(rows) > limit:
        rows = rows[np.argpartition(-values[rows], limit)[:limit]]
    return rows, values[rows]


def _votes(community: Community, similarity: Floats, own: Ints) -> Floats:
    """How much the most similar readers repost each account."""
    rows, weights = _strongest(similarity, own)
    weights = weights * weights
    return sum_rows(community.shares, rows, weights / (weights.sum() + np.float32(0.05)))
