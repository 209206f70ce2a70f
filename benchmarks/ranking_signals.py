"""What each group of signals adds: the ranker trained without it, and with it alone.

It trains on the earlier weeks of the congress history and is judged on the last.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

import msgspec
import numpy as np
import typer

from benchmarks.entity_sets import CONGRESS, KNOWLEDGE, print_table
from engine.interests.sparse import Floats, Mask
from engine.knowledge.base import KnowledgeBase
from engine.ranking.model import read_model
from engine.ranking.signals import AUTHOR, CONTENT, POST
from training.ranker.data import CACHE, annotated
from training.ranker.fit import Example
from training.ranker.train import NAMES, train, weekly_examples

GROUPS = {
    "Direct ties": (*AUTHOR["you_share"], *AUTHOR["you_mention"], *AUTHOR["engages_you"], *CONTENT["names"]),
    "Network and similar readers": (*AUTHOR["near"], *AUTHOR["circle"]),
    "Author's popularity": AUTHOR["popular"],
    "Entities": (*CONTENT["entity"], *CONTENT["related"], *CONTENT["category"], "same_entities"),
    "Words": (*CONTENT["word"], "same_words"),
    "Meaning": CONTENT["like_yours"],
    "Form and trends": (*POST["form"], *POST["trending"]),
}
DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


def ndcg_at_ten(scores: Floats, engaged: Mask) -> float:
    hits = engaged[np.argsort(-scores, kind="stable")[:10]]
    return float(hits @ DISCOUNTS[: len(hits)] / DISCOUNTS[: engaged.sum()].sum())


def mean_over_readers(values: Iterable[tuple[str, float]]) -> float:
    by_reader = defaultdict(list)
    for reader, value in values:
        by_reader[reader].append(value)
    return fmean(map(fmean, by_reader.values()))


def judge(earlier: Sequence[Example], last: Sequence[Example], without: Collection[str]) -> list[float]:
    model = read_model(msgspec.json.encode(train(earlier, without, seeds=1)))
    overall, discovery = [], []
    for reader, table, engaged, stranger in last:
        signals = dict(zip(NAMES, table.astype(np.float32), strict=True))
        scores = np.sum([net(signals) for net in model.values()], axis=0)
        overall.append((reader, ndcg_at_ten(scores, engaged)))
        if engaged[stranger].any():
            discovery.append((reader, ndcg_at_ten(scores[stranger], engaged[stranger])))
    return [mean_over_readers(overall), mean_over_readers(discovery)]


def main(knowledge: Path = KNOWLEDGE, cache: Path = CACHE) -> None:
    base = KnowledgeBase.open(knowledge)
    *weeks, last = weekly_examples(annotated(CONGRESS, base, cache), base)
    earlier = [example for week in weeks for example in week]

    def rows() -> Iterator[list[str | float]]:
        yield ["All signals", "", "", *judge(earlier, last, ())]
        for group, names in GROUPS.items():
            yield [group, *judge(earlier, last, names), *judge(earlier, last, set(NAMES) - set(names))]

    print_table(["Group", "Without: nDCG@10", "Discovery", "Alone: nDCG@10", "Discovery"], rows())


if __name__ == "__main__":
    typer.run(main)
