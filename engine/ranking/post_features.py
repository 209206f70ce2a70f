"""What can be said of a candidate without knowing the reader."""

import math
from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.interests.community import Community
from engine.interests.contents import Contents
from engine.interests.counts import reactions
from engine.interests.decay import DAY
from engine.interests.sparse import Floats, Ints, Table, entry_rows
from engine.posts import Post

SHAPE = ("length", "links", "hashtags", "handles", "quotes", "replies")
BURST_SECONDS, AT_ONCE_SECONDS = 120, 10
LONGEST_PAUSE_SECONDS = DAY / 2


class PostFeatures:
    """Filled post by post while a pool is read."""

    def __init__(self) -> None:
        self._shapes, self._times, self._reactions = array("f"), array("d"), array("f")
        self.signals: dict[str, Floats] = {}
        self.engagement: Floats = np.zeros(0, np.float32)
        """The logarithm of a post's likes and reposts against its author's usual; 0 if either is unknown."""

    def add(self, post: Post) -> None:
        text = post.text
        self._shapes.extend(
            (
                math.log1p(min(len(text), 400) / 50),
                bool(post.links) or "://" in text,
                math.log1p(text.count("#")),
                math.log1p(text.count("@")),
                post.quote_of is not None,
                post.reply_to is not None or text.startswith("@"),
            )
        )
        self._times.append(post.created_at.timestamp())
        self._reactions.append(reactions(post.counts) if post.counts else math.nan)

    def finish(self, contents: Contents, writers: Ints, community_rows: Ints, community: Community) -> None:
        shapes = np.array(self._shapes, np.float32).reshape(-1, len(SHAPE))
        self.signals = dict(zip(SHAPE, shapes.T, strict=True))
        surplus = np.array(self._reactions, np.float32) - community.usual_reactions[community_rows]
        self.engagement = np.clip(np.nan_to_num(surplus), -1, 3).astype(np.float32)

        # One axis on which each writer's posts lie in order, far from anyone else's.
        times = np.array(self._times)
        line = writers * 1e11 + times
        ordered = np.sort(line)
        place = ordered.searchsorted(line)
        pauses = np.diff(ordered, prepend=-np.inf, append=np.inf)
        before, after = pauses[place], pauses[place + 1]
        words = contents.words.matrix
        lift = np.bincount(
            entry_rows(words), words.data * community.repost_lift(contents.words.ids)[words.indices], len(times)
        )
        signals = {
            "follows_own": before < BURST_SECONDS,
            "followed_by_own": after < BURST_SECONDS,
            "posted_at_once": np.minimum(before, after) < AT_ONCE_SECONDS,
            "hurried": -np.log((np.minimum(before, LONGEST_PAUSE_SECONDS) + 60) / (LONGEST_PAUSE_SECONDS + 60)) / 3,
            "repostable_words": 2 * lift,
            **_trends(contents.words, times, community),
        }
        self.signals |= {name: values.astype(np.float32) for name, values in signals.items()}


def _trends(words: Table, times: NDArray[np.float64], community: Community) -> dict[str, NDArray[Any]]:
    """How much commoner than usual a post's words are in the pool, and whether it used them before others did."""
    matrix, posts = words.matrix, len(times)
    rows, columns = entry_rows(matrix), matrix.indices
    uses = np.bincount(columns, minlength=len(words.ids))
    surge = np.maximum(np.log((uses + 1e-9) / (community.commonness(words.ids) * posts + 1)), 0)
    by_word_and_time = columns * np.int64(posts) + np.sort(times).searchsorted(times)[rows]
    ordered, starts = np.sort(by_word_and_time), (np.cumsum(uses) - uses)[columns]
    earlier = ordered.searchsorted(by_word_and_time) - starts
    later = starts + uses[columns] - ordered.searchsorted(by_word_and_time, "right")
    weights = matrix.data**2 * surge[columns]
    return {
        "trending": 3 * np.bincount(rows, weights, posts),
        "ahead_of_trend": 4 * np.bincount(rows, weights * (later - earlier) / (later + earlier + 2), posts),
    }
