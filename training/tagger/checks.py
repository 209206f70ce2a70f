"""A teacher's exact-span F1 on the sets kept for choosing between models, outside handles and hashtags."""

from collections.abc import Callable

from training.tagger.examples import Example, annotated
from training.tagger.variants import names_in
from training.tagger.workspace import Workspace

SETS = {"en": ("wnut17.dev", "neel2016.train"), "tr": ("trwikiner.dev",)}


def _names(examples: list[Example]) -> set[tuple[int, int, int]]:
    spans = ((at, example.words, name) for at, example in enumerate(examples) for name in names_in(example))
    return {(at, start, end) for at, words, (start, end, _) in spans if words[start][0] not in "@#"}


def report(name: str, work: Workspace, label: Callable[[list[list[str]]], list[Example]], lang: str) -> None:
    for source in SETS[lang]:
        examples = annotated(work.sources[source], "")
        gold, found = _names(examples), _names(label([example.words for example in examples]))
        hits = len(gold & found)
        print(
            f"{name} on {source}: precision {hits / max(len(found), 1):.3f}, recall {hits / max(len(gold), 1):.3f},"
            f" F1 {2 * hits / max(len(gold) + len(found), 1):.3f}"
        )
