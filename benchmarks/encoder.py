"""The sentence encoder beside the tagger's vector: typed interests, learning from likes, stories and speed."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lxml.html
import numpy as np
import typer
from numpy.typing import NDArray

from benchmarks.entity_sets import SHARED, Row, print_table, read
from engine.entities.tagger import Tagger
from engine.meaning.encoder import Encoder, Floats, unit

LABELS = Path(__file__).parents[1] / "training/interests/labels"
PAGE = 10

Flags = NDArray[np.bool_]
Encode = Callable[[Sequence[str], Sequence[str]], list[bytes]]


class Method(NamedTuple):
    dimensions: int
    encode: Encode
    encode_queries: Encode

    def vectors(self, texts: Sequence[str], lang: str = "en", *, queries: bool = False) -> Floats:
        found = (self.encode_queries if queries else self.encode)(texts, [lang] * len(texts))
        rows = [np.frombuffer(vector or bytes(self.dimensions), np.int8) for vector in found]
        return unit(np.array(rows, np.float32))


def main(shared: Path = SHARED, labels: Path = LABELS) -> None:
    """Reads no truth file. Takes about two minutes."""
    tagger, encoder = Tagger(), Encoder()

    def tagged(texts: Sequence[str], _: Sequence[str]) -> list[bytes]:
        return [each.vector for each in tagger.tag(texts)]

    methods = {
        "Tagger": Method(tagger.dimensions, tagged, tagged),
        "Encoder": Method(encoder.dimensions, encoder.encode, encoder.encode_queries),
    }
    data = shared / "data"
    print_table(
        ["Set", "Vector", "MAP", "Best floor", "Precision", "Recall", "Same-event AP", "Mean cosine", "Posts/s"],
        (
            [name, label, *_typed(method, texts, json.loads((labels / f"{name}.json").read_text(encoding="utf-8")))]
            for name, texts in _labelled_texts(data)
            for label, method in methods.items()
        ),
    )
    print()
    print_table(
        ["nDCG@10 from likes", "hackernews, August to September", "topics history"],
        ([label, _hackernews(method, data), _topics(method, data)] for label, method in methods.items()),
    )


def _labelled_texts(data: Path) -> Iterator[tuple[str, dict[str, str]]]:
    entries = read(data / "newsstand/entries.jsonl.gz")
    for lang in ("en", "tr"):
        yield f"newsstand-{lang}", {entry["id"]: _entry_text(entry) for entry in entries if entry["lang"] == lang}
    groups = enumerate(read(data / "newsstand/clusters.jsonl.gz"))
    yield "headlines", {f"{n}-{at}": text for n, group in groups for at, text in enumerate(group["headlines"][:2])}
    stories = sorted(read(data / "replay/hackernews/history.jsonl.gz"), key=lambda story: story["created_at"])
    yield "hackernews", {story["id"]: story["text"] for story in stories[-700:]}


def _entry_text(entry: Row) -> str:
    summary: Any = lxml.html.fromstring(f"<div>{entry['html']}</div>")
    return f"{entry['title']}\n\n{summary.text_content()}"


def _typed(method: Method, texts: dict[str, str], labels: Row) -> list[str | float]:
    lang = labels["interests"][0]["lang"]
    queries = method.vectors([interest["typed"] for interest in labels["interests"]], lang, queries=True)
    started = time.process_time()
    vectors = method.vectors(list(texts.values()), lang)
    speed = len(texts) / (time.process_time() - started)
    ids = np.array(list(texts))
    judged = []
    for interest, query in zip(labels["interests"], queries, strict=True):
        counted = ~np.isin(ids, interest["maybe"])
        judged.append(((vectors @ query)[counted], np.isin(ids, interest["yes"])[counted]))
    story = {post: number for number, posts in enumerate(labels["stories"]) for post in posts}
    stories = np.array([story.get(post, -1 - at) for at, post in enumerate(texts)])
    left, right = np.triu_indices(len(texts), 1)
    cosines = (vectors @ vectors.T)[left, right]
    return [
        float(np.mean([_average_precision(scores, wanted) for scores, wanted in judged if wanted.any()])),
        *_best_floor(judged),
        _average_precision(cosines, stories[left] == stories[right]),
        float(cosines.mean()),
        f"{speed:,.0f}",
    ]


def _average_precision(scores: Floats, wanted: Flags) -> float:
    hits = wanted[np.argsort(-scores)]
    return float((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean())


def _best_floor(judged: list[tuple[Floats, Flags]]) -> tuple[float, float, float]:
    """The one cosine for all interests with the best F1 over pages of at most ten, and its precision and recall."""
    pages = [(scores, wanted, np.argsort(-scores)[:PAGE]) for scores, wanted in judged]
    cosines = np.concatenate([scores[page] for scores, _, page in pages])
    order = np.argsort(-cosines)
    hits = np.concatenate([wanted[page] for _, wanted, page in pages])[order].cumsum()
    possible = sum(min(PAGE, int(wanted.sum())) for _, wanted in judged)
    best = int(np.argmax(hits / (np.arange(1, len(hits) + 1) + possible)))
    return float(cosines[order[best]]), float(hits[best] / (best + 1)), float(hits[best] / possible)


def _ndcg(scores: Floats, wanted: Flags) -> float:
    gains = 1 / np.log2(np.arange(2, PAGE + 2))
    hits = wanted[np.argsort(-scores)[:PAGE]]
    return float(gains[: len(hits)] @ hits / gains[: wanted.sum()].sum())


def _history(folder: Path) -> tuple[list[Row], dict[str, Flags], dict[str, Flags]]:
    """The posts, and for each reader which of them they liked and which they rated."""
    posts = read(folder / "history.jsonl.gz")
    places = {post["id"]: at for at, post in enumerate(posts)}
    liked: dict[str, Flags] = defaultdict(lambda: np.zeros(len(posts), bool))
    rated: dict[str, Flags] = defaultdict(lambda: np.zeros(len(posts), bool))
    for rating in read(folder / "ratings.jsonl.gz"):
        liked[rating["reader"]][places[rating["post"]]] = rating["rating"] > 0
        rated[rating["reader"]][places[rating["post"]]] = True
    return posts, liked, rated


def _hackernews(method: Method, data: Path) -> float:
    posts, liked, _ = _history(data / "replay/hackernews")
    days = np.array([post["created_at"][:10] for post in posts])
    august = days < "2025-09"
    vectors = method.vectors([post["text"] for post in posts])
    vectors = unit(vectors - vectors[august].mean(0))
    results = []
    for likes in liked.values():
        if likes[august].any() and likes[~august].any():
            scores = vectors @ vectors[likes & august].mean(0)
            results.append(np.mean([_ndcg(scores[days == d], likes[days == d]) for d in set(days[likes & ~august])]))
    return float(np.mean(results))


def _topics(method: Method, data: Path) -> float:
    """A hit is a post that another reader of the same topic liked."""
    posts, liked, rated = _history(data / "replay/topics")
    vectors = method.vectors([post["text"] for post in posts])
    vectors = unit(vectors - vectors.mean(0))
    topic = {reader: reader.rstrip("0123456789") for reader in liked}
    results = []
    for reader, likes in liked.items():
        peers = np.array([liked[other] for other in liked if topic[other] == topic[reader]])
        wanted: Flags = peers[:, ~rated[reader]].sum(0) > 0
        if wanted.any():
            results.append(_ndcg(vectors[~rated[reader]] @ vectors[likes].mean(0), wanted))
    return float(np.mean(results))


if __name__ == "__main__":
    typer.run(main)
