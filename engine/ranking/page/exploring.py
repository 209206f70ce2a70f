"""The one card from outside the usual: the day's biggest story."""

import numpy as np

from engine.interests.sparse import Mask
from engine.ranking.page.stories import MANY_TELLERS, tellers
from engine.ranking.pool import Candidates

STORIES_COUNTED, MOST_COMPARED, NEAR = 20, 1_500, 0.5


def biggest_story(candidates: Candidates, among: Mask) -> tuple[int, int] | None:
    """The place of the post that most feeds tell too, and how many do, if that is many."""
    news, meanings = np.flatnonzero(among & candidates.from_feed), candidates.centred.fine
    # A story that many tell is near many. Only the likeliest are counted properly.
    company = (meanings[news] @ meanings[candidates.from_feed][-MOST_COMPARED:].T > NEAR).sum(axis=1)
    likely = news[np.argsort(-company, kind="stable")[:STORIES_COUNTED]].astype(np.int32)
    counts = tellers(candidates, likely)
    return (int(likely[np.argmax(counts)]), max(counts)) if max(counts, default=0) >= MANY_TELLERS else None
