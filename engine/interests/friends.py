"""Who is close to a reader, from whom they repost, quote, like, mention and follow."""

from collections.abc import Callable
from datetime import datetime

import numpy as np

from engine.interests.decay import days_before, faded
from engine.interests.sparse import Floats, floats, ints
from engine.interests.terms import addressed_accounts, shared_account
from engine.readers import Reader
from engine.reasons import Friend

FRIENDS = 20
"""The thesis's N_F."""
LOWEST_RANK, HIGHEST_RANK = 0.1, 0.9
HALF_LIFE_DAYS = 30
LATELY_DAYS = 4
OLDEST_DAYS = 180
"""Older actions fade no further, so that an old archive still ranks its friends above strangers."""
QUOTE, LIKE, MENTION = 0.4, 0.5, 0.4
"""Against 1 for a repost. People also quote and mention those they disagree with."""
FOLLOW = 0.005
ACTIVE = 0.25
"""What a friend gains by having just posted."""
UNKNOWN = ":unknown"
"""Ends the key that a source gives where it does not say who wrote a post."""


class Ties:
    """The reader's actions towards each account, each weighted by `2 ** (-age / half-life)`."""

    def __init__(self, reader: Reader, now: datetime) -> None:
        actions: list[tuple[str, int, float, float]] = []
        posts = [item.post for item in (*reader.posts, *reader.likes)]
        for place, post in enumerate(posts):
            if place >= len(reader.posts):
                actions.append((post.writer.key, place, LIKE, 0))
                continue
            if source := shared_account(post):
                actions.append((source, place, 1 if post.repost_of else QUOTE, 0))
            if not post.repost_of and (post.mentioned or post.reply_to):
                actions += [(key, place, 0, 1) for key in addressed_accounts(post)]
        excluded = reader.accounts | reader.dropped
        actions = [action for action in actions if action[0] not in excluded and not action[0].endswith(UNKNOWN)]

        self.rows: dict[str, int] = {}
        self._accounts = ints([self.rows.setdefault(action[0], len(self.rows)) for action in actions])
        days = days_before(now, [post.created_at for post in posts])[ints([action[1] for action in actions])]
        shares, mentions = floats([action[2] for action in actions]), floats([action[3] for action in actions])
        slow, fast = faded(np.minimum(days, OLDEST_DAYS), HALF_LIFE_DAYS), faded(days, LATELY_DAYS)
        self.shares, self.shares_lately = self._sum(shares * slow), self._sum(shares * fast)
        self.mentions, self.mentions_lately = self._sum(mentions * slow), self._sum(mentions * fast)
        self.share_counts, self.mention_counts = self._sum(np.ceil(shares)), self._sum(mentions)
        self.strength = self.shares + MENTION * self.mentions

    def _sum(self, values: Floats) -> Floats:
        """Per account, with a last row of zero for strangers."""
        return np.bincount(self._accounts, values, len(self.rows) + 1).astype(np.float32)


def rank_friends(
    reader: Reader,
    now: datetime,
    limit: int = FRIENDS,
    last_posted: Callable[[str], datetime | None] = lambda key: None,
    ties: Ties | None = None,
) -> list[Friend]:
    """The `limit` closest accounts and all chosen ones, closest first, with ranks scaled to [0.1, 0.9].

    `last_posted` gives the time of an account's latest post, where it is known.
    """
    ties = ties or Ties(reader, now)
    scores = dict(zip(ties.rows, ties.strength.tolist(), strict=False))
    excluded = reader.accounts | reader.dropped
    for key in (reader.follows | reader.chosen) - excluded:
        scores[key] = scores.get(key, 0) + FOLLOW
    active = {key: at for key in scores if (at := last_posted(key))}
    for key, weight in zip(active, faded(days_before(now, active.values()), HALF_LIFE_DAYS).tolist(), strict=True):
        scores[key] += ACTIVE * weight

    order = sorted(scores, key=lambda key: (-scores[key], key))
    chosen = reader.chosen - excluded
    closest = [key for key in order if key not in chosen][:limit]
    highest, lowest = (scores[closest[0]], scores[closest[-1]]) if closest else (0, 0)

    def friend(key: str) -> Friend:
        share = (scores[key] - lowest) / (highest - lowest) if highest > lowest else 0.5
        rank = HIGHEST_RANK if key in chosen else LOWEST_RANK + (HIGHEST_RANK - LOWEST_RANK) * share
        row = ties.rows.get(key, -1)
        return Friend(key, round(rank, 4), int(ties.share_counts[row]), int(ties.mention_counts[row]), key in chosen)

    return sorted(map(friend, [*closest, *(key for key in order if key in chosen)]), key=lambda friend: -friend.rank)
