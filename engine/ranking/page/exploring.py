"""The one card from outside the usual: the day's biggest story, or else a neighbour of a typed interest."""

from collections.abc import Iterator

import numpy as np

from engine.interests.sparse import Mask
from engine.ranking.page.stories import MANY_TELLERS, tellers
from engine.ranking.ranking import Ranking
from engine.reasons import Reason

STORIES_COUNTED, MOST_COMPARED, NEAR = 20, 1_500, 0.5
NEIGHBOUR = 0.3
"""The least chance of being about an interest at which a post is at least next to it."""


def explorations(ranking: Ranking, outside: Mask) -> Iterator[tuple[int, Reason]]:
    """Best first. There may be none."""
    candidates, grounds = ranking.candidates, ranking.grounds
    places = np.flatnonzero(outside & ~grounds.unwanted)
    news = places[candidates.from_feed[places]]
    # A story that many tell is near many. Only the likeliest are counted properly.
    meanings = candidates.centred.fine
    company = (meanings[news] @ meanings[candidates.from_feed][-MOST_COMPARED:].T > NEAR).sum(axis=1)
    likely = news[np.argsort(-company, kind="stable")[:STORIES_COUNTED]].astype(np.int32)
    counts = tellers(candidates, likely)
    if max(counts, default=0) >= MANY_TELLERS:
        yield int(likely[np.argmax(counts)]), Reason("trending", 0, label=str(max(counts)))
    nearness = grounds.fits.max(axis=0, initial=0)
    for place in places[np.argsort(-nearness[places], kind="stable")].tolist():
        if nearness[place] < NEIGHBOUR:
            break
        asked = grounds.asked[int(grounds.fits[:, place].argmax())]
        yield place, Reason("near_asked", 0, asked.key, asked.label)
