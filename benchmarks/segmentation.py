"""The thesis's experiment 4.1 on open data: stickiness measure by corpus by length normalisation."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import get_args

import typer

from benchmarks.entity_sets import CONGRESS, KNOWLEDGE, Row, labelled, print_table, read, score, write
from engine.entities.segment_method import SegmentMethod
from engine.entities.segmentation import Measure, PostCorpus, Stickiness
from engine.knowledge.base import KnowledgeBase

# For each language, the set that is scored and the posts that are counted.
SETS = {"en": ("neel2016.train", CONGRESS), "tr": ("trwikiner.dev", labelled("trtweets.unlabelled"))}


def main(knowledge: Path = KNOWLEDGE) -> None:
    """Prints `names` F1 of all validated segments, and of those alone whose article is not a concept."""
    columns = [f"{name}, {which}" for name, _ in SETS.values() for which in ("all", "no concepts")]
    with tempfile.TemporaryDirectory() as scratch:
        rows = _rows(KnowledgeBase.open(knowledge), Path(scratch, "predicted.jsonl"))
        print_table(["Measure", "Counts", "Length normalised", *columns], rows)


def _rows(knowledge: KnowledgeBase, out: Path) -> Iterator[list[str | float]]:
    corpora = {lang: _count_posts(SegmentMethod(knowledge, lang), posts) for lang, (_, posts) in SETS.items()}
    for measure, counts, normalise in product(get_args(Measure), ("Wikipedia", "posts"), (True, False)):
        row: list[str | float] = [measure.upper().replace("DICE", "Dice"), counts, "yes" if normalise else "no"]
        for lang, (name, _) in SETS.items():
            corpus = corpora[lang] if counts == "posts" else None
            method = SegmentMethod(knowledge, lang, Stickiness(measure, normalise), corpus)
            found = {post["id"]: method.mentions(post["text"]) for post in read(labelled(name))}
            for left_out in ("", "Thing"):
                predicted: Iterator[Row] = (
                    {"id": post, "entities": [{"start": m.start, "end": m.end} for m in mentions if m.type != left_out]}
                    for post, mentions in found.items()
                )
                row.append(score(labelled(name), write(out, predicted))["names"])
        yield row


def _count_posts(method: SegmentMethod, posts: Path) -> PostCorpus:
    texts = dict.fromkeys(post["text"] for post in read(posts))
    return PostCorpus(tuple(word.key for word in run) for text in texts for run in method.runs(text))


if __name__ == "__main__":
    typer.run(main)
