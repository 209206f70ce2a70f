"""Rewrite labelled examples the way people write posts, keeping their labels."""

import random
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from engine.entities.tagger import TYPES
from engine.entities.tagger_input import Kind, kind_of
from training.tagger.examples import FIRST, LONGEST, Example, words_of


def names_in(example: Example) -> list[tuple[int, int, str]]:
    """Each name's first word, the word after its last, and its type."""
    found: list[tuple[int, int, str]] = []
    for at, label in enumerate(example.labels.argmax(1).tolist()):
        if label > len(TYPES) and found and found[-1][1] == at:
            found[-1] = (found[-1][0], at + 1, found[-1][2])
        elif label:
            found.append((at, at + 1, TYPES[(label - 1) % len(TYPES)]))
    return found


def recased(example: Example, draw: random.Random) -> Example:
    changes: list[Callable[[str], str]] = [str, str.lower, str.upper, str.title]
    (change,) = draw.choices(changes, [80, 14, 2, 4])
    return Example([change(word) if kind_of(word) == Kind.WORD else word for word in example.words], example.labels)


def without_apostrophes(example: Example) -> Example:
    """`İzmir'de` as `İzmirde`."""
    words: list[str] = []
    kept = []
    for at, word in enumerate(example.words):
        if kind_of(word) == Kind.SUFFIX and words and kind_of(words[-1]) == Kind.WORD:
            words[-1] += word[1:]
        else:
            words.append(word)
            kept.append(at)
    return Example(words, example.labels[kept])


def with_tag(example: Example, draw: random.Random) -> Example:
    """One name as a hashtag or a handle."""
    if not (names := names_in(example)):
        return example
    start, end, kind = draw.choice(names)
    joined = "".join(word for word in example.words[start:end] if word.isalnum())
    sign = "@" if kind in ("Person", "Organization") and draw.random() < 0.4 else "#"
    tag = sign + (joined.lower() if draw.random() < 0.35 else joined)
    if not joined:
        return example
    labels = np.concatenate([example.labels[: start + 1], example.labels[end:]])
    return Example([*example.words[:start], tag, *example.words[end:]], labels)


def with_other_names(example: Example, pools: Mapping[str, Sequence[str]], draw: random.Random) -> Example:
    """Other names of the same types, so that context has to tell what memory cannot."""
    words, labels = example
    for start, end, kind in reversed(names_in(example)):
        if pools.get(kind) and kind_of(words[start]) == Kind.WORD and labels[start, 0] < 0.2 and draw.random() < 0.8:
            other = words_of(draw.choice(pools[kind]))
            rows = np.zeros((len(other), labels.shape[1]), np.float16)
            rows[0, FIRST[kind]] = rows[1:, FIRST[kind] + len(TYPES)] = 1
            words = [*words[:start], *other, *words[end:]]
            labels = np.concatenate([labels[:start], rows, labels[end:]])
    return Example(words[:LONGEST], labels[:LONGEST])
