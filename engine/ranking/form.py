"""What can be said of a candidate without knowing the reader."""

import math
from array import array

import numpy as np

from engine.interests.community import Community
from engine.interests.contents import Contents
from engine.interests.decay import DAY
from engine.interests.sparse import Floats, Ints, with_values
from engine.interests.tally import reactions
from engine.posts import Post

SHAPE = ("length", "links", "hashtags", "handles", "quotes", "replies")
BURST_SECONDS = 120


class Form:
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
        self.signals["follows_own"] = (place > ordered.searchsorted(line - BURST_SECONDS)).astype(np.float32)
        same_day = ordered.searchsorted(line + DAY) - ordered.searchsorted(line - DAY)
        self.signals["posts_that_day"] = np.log(same_day).astype(np.float32)

        entities = contents.entities.matrix
        naming = np.bincount(entities.indices, minlength=entities.shape[1])
        others = np.log(np.maximum(naming, 1)) / math.log(len(writers) + 2)
        self.signals["trending"] = (with_values(entities, entities.data**2) @ others).astype(np.float32)
