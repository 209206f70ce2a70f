"""Splitting a run of words into the phrases that stick together best (Karatay 2014, section 3.4.1)."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Measure = Literal["pmi", "dice", "scp"]
Phrase = tuple[str, ...]

LONGEST_SEGMENT = 5


class Corpus(Protocol):
    def probability(self, phrase: Phrase) -> float:
        """The phrase's count over the corpus's number of words."""


class PostCorpus:
    """Phrase counts from collected posts, given as runs of folded words."""

    def __init__(self, runs: Iterable[Phrase]) -> None:
        self._counts: Counter[Phrase] = Counter()
        self._words = 0
        for run in runs:
            self._words += len(run)
            for size in range(1, min(len(run), LONGEST_SEGMENT) + 1):
                self._counts.update(run[start : start + size] for start in range(len(run) - size + 1))

    def probability(self, phrase: Phrase) -> float:
        count = self._counts[phrase]
        # A phrase seen once is no evidence of a collocation: it may be the very post being segmented.
        return count / self._words if count > 1 or (count and len(phrase) == 1) else 0.0


@dataclass(frozen=True)
class Stickiness:
    """Equations 3.5 to 3.18. The defaults are the thesis's best."""

    measure: Measure = "scp"
    normalise_length: bool = True

    def of(self, phrase: Phrase, corpus: Corpus) -> float:
        whole = corpus.probability(phrase)
        if not whole:
            return 0.0
        size = len(phrase)
        if size == 1:
            odds = whole if self.measure == "pmi" else whole**2
        else:
            # A part occurs at least as often as the whole, even where pruning has dropped its count.
            parts = [
                (max(corpus.probability(phrase[:cut]), whole), max(corpus.probability(phrase[cut:]), whole))
                for cut in range(1, size)
            ]
            if self.measure == "dice":
                odds = 2 * whole * (size - 1) / sum(left + right for left, right in parts)
            else:
                chance = sum(left * right for left, right in parts) / (size - 1)
                odds = (whole if self.measure == "pmi" else whole**2) / chance
        # The logistic function of log(odds).
        value = (1 if self.measure == "pmi" else 2) * odds / (1 + odds)
        return value * (size - 1) / size if self.normalise_length and size > 1 else value


def segment(words: Phrase, stickiness: Callable[[Phrase], float]) -> Sequence[tuple[int, int]]:
    """The split with the greatest total stickiness, as word ranges. Ties go to shorter segments.

    The thesis's Algorithm 1 is exponential; this dynamic program over end positions is linear in the words.
    """
    if len(words) == 1:
        return [(0, 1)]
    best, starts = [0.0], [0]
    for end in range(1, len(words) + 1):
        total, start = max(
            (best[start] + stickiness(words[start:end]), start) for start in range(max(0, end - LONGEST_SEGMENT), end)
        )
        best.append(total)
        starts.append(start)
    ranges, end = [], len(words)
    while end:
        ranges.append((starts[end], end))
        end = starts[end]
    return ranges[::-1]
