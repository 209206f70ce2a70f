"""The thesis's experiments on its own formula, on the last week of the congress history.

A post is interesting if the reader reposted or quoted it. About one in a thousand is, so accuracy is balanced: the
mean of the shares of interesting and of other posts that are classed rightly.
"""

from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import typer

from benchmarks.entity_sets import CONGRESS, KNOWLEDGE, print_table
from benchmarks.ranking_signals import mean_over_readers, ndcg_at_ten
from engine.interests.community import POSTS_PER_FRIEND
from engine.interests.friends import FRIENDS
from engine.interests.graph import Interests
from engine.interests.sparse import Floats, Mask
from engine.knowledge.base import KnowledgeBase
from training.ranker.data import CACHE, annotated, queries, week_starts

FRIEND_COUNTS, POST_COUNTS = (5, 10, 20, 40), (5, 10, 20)
THRESHOLDS = ("Mean", "Q1", "Q2", "Q3")


def measures(scores: Floats, engaged: Mask) -> dict[str, float]:
    cuts = [scores.mean(), *np.quantile(scores, (0.25, 0.5, 0.75), method="weibull")]
    found = {"nDCG@10": ndcg_at_ten(scores, engaged)}
    for name, cut in zip(THRESHOLDS, cuts, strict=True):
        recommended = (scores >= cut) & (scores > 0)
        found[name] = float(recommended[engaged].mean() + 1 - recommended[~engaged].mean()) / 2
    return found


def main(knowledge: Path = KNOWLEDGE, cache: Path = CACHE) -> None:
    base = KnowledgeBase.open(knowledge)
    history = annotated(CONGRESS, base, cache)
    results: defaultdict[tuple[int, int, bool], list[tuple[str, dict[str, float]]]] = defaultdict(list)
    for day, reader, engaged, judged, _ in queries(history, week_starts(history)[-1], base, max(POST_COUNTS)):
        for friends in FRIEND_COUNTS:
            interests = Interests(reader, day.candidates.pool.community, base, day.now, friends)
            for posts, ranked in product(POST_COUNTS, (True, False)):
                if ranked or (friends, posts) == (FRIENDS, POSTS_PER_FRIEND):
                    scores = day.candidates.contents.mentions.dot(interests.thesis_scores(ranked, posts))
                    found = measures(scores[judged], engaged[judged])
                    results[friends, posts, ranked].append((min(reader.accounts), found))

    names = ("nDCG@10", *THRESHOLDS)
    rows: list[list[str | float]] = []
    for (friends, posts, ranked), days in results.items():
        means = [mean_over_readers((key, found[name]) for key, found in days) for name in names]
        rows.append([str(friends), str(posts), "yes" if ranked else "no", *means])
    print_table(["Friends", "Posts", "Friend ranks", "nDCG@10", *(f"Accuracy, {name}" for name in THRESHOLDS)], rows)


if __name__ == "__main__":
    typer.run(main)
