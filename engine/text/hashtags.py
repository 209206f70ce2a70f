"""Finding the words in hashtags and handles."""

import math
import re
from collections.abc import Callable

LONGEST_WORD = 20
_SHAPES = re.compile(r"A+(?=Aa{2})|A{2,}a(?!a)|A?a+|A+|0+")


def split_by_case(tag: str) -> list[tuple[int, int]]:
    """Where the words lie, by capitals, digits and underscores: `NASAMarsRover_2` has four."""
    shape = "".join("A" if c.isupper() else "0" if c.isdigit() else "a" if c.isalpha() else "_" for c in tag)
    ranges: list[tuple[int, int]] = []
    for match in _SHAPES.finditer(shape):
        start, end = match.span()
        if ranges and ranges[-1][1] == start and tag[ranges[-1][0] : start] in ("Mc", "De", "Le", "i"):
            start = ranges.pop()[0]
        ranges.append((start, end))
    return ranges


def split_by_counts(letters: str, count: Callable[[str], int], total: int) -> list[str]:
    """The likeliest two or more known words that spell the folded letters, or none: `starwars` gives star, wars."""
    best: list[tuple[float, int]] = [(0.0, 0)]
    for end in range(1, len(letters) + 1):
        choices = [(-math.inf, 0)]
        for start in range(max(0, end - LONGEST_WORD), end):
            if best[start][0] > -math.inf and end - start < len(letters) and (uses := count(letters[start:end])):
                # Every single letter is in the counts, as an initial or a symbol.
                stray = 5 * (end - start == 1 and letters[start] not in "ai")
                choices.append((best[start][0] + math.log(uses / total) - stray, start))
        best.append(max(choices))
    words, end = [], len(letters) if best[-1][0] > -math.inf else 0
    while end:
        words.append(letters[best[end][1] : end])
        end = best[end][1]
    return words[::-1]
