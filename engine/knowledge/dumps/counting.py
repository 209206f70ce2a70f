"""Counting n-grams and their capitalisation in a bounded sample, by sorting arrays of word numbers."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from engine.knowledge.dumps.words import BREAKS, Words, numbering
from engine.text.casing import lower

LEAST_COUNTS = (2, 4, 4, 5, 5)
"""By length. They never fall, so a phrase can only be kept if both its shorter parts are."""
MOST_WORDS = 24_000_000
MOST_SPELLINGS = 1_500_000
LONGEST_WORD = 40
_CAPITALISED, _UPPER = 1, 2


class Sample:
    def __init__(self, lang: str) -> None:
        self._lang = lang
        self._vocabulary = numbering()
        self._texts = [np.zeros(1, np.uint32)]
        self._length = 0

    def add(self, words: Words) -> bool:
        """False once the sample is full."""
        if self._length > MOST_WORDS or len(self._vocabulary) > MOST_SPELLINGS:
            return False
        ours = np.fromiter(map(self._vocabulary.__getitem__, words.vocabulary.split(b" ")), np.uint32)
        self._texts += [ours[np.frombuffer(words.numbers, np.uint32)], self._texts[0]]
        self._length += len(self._texts[-2])
        return True

    def rows(self) -> Iterator[str]:
        """Rows of the `ngrams` table. This uses the sample up."""
        spellings, text, shapes, inner = self._lower_case()
        # For each place in the text, the number of the kept n-gram that starts there, or 0.
        phrases = text
        for length, least in enumerate(LEAST_COUNTS, 1):
            if length == 1:
                places = np.flatnonzero(text).astype(np.uint32)
                groups, size = text[places], len(spellings)
            else:
                places = np.flatnonzero((phrases[:-1] > 0) & (phrases[1:] > 0)).astype(np.uint32)
                if not len(places):
                    return
                places, groups = _grouped(places, phrases[places], text[places + (length - 1)])
                size = int(groups[-1]) + 1
            counts = np.bincount(groups, minlength=size)
            kept = counts >= least
            survives = kept[groups]
            places, groups = places[survives], groups[survives]
            phrases, example = np.zeros_like(text), np.zeros(size, np.uint32)
            phrases[places], example[groups] = groups, places
            shape, is_inner = shapes[places] & shapes[places + (length - 1)], inner[places]
            tallies = (
                np.bincount(groups[which], minlength=size)[kept].tolist()
                for which in (is_inner, is_inner & (shape & _CAPITALISED > 0), shape & _UPPER > 0)
            )
            words = (spellings[text[example[kept] + offset]].tolist() for offset in range(length))
            columns = zip(map(" ".join, zip(*words, strict=True)), counts[kept].tolist(), *tallies, strict=True)
            yield from map(f"%s\t%d\t{self._lang}\t%d\t%d\t%d".__mod__, columns)

    def _lower_case(self) -> tuple[NDArray[np.object_], NDArray[np.uint32], NDArray[np.uint8], NDArray[np.bool_]]:
        """The lower-case words; the text as their numbers, with 0 for a break; each word's case and place."""
        joined, text = b" ".join(self._vocabulary).decode(), np.concatenate(self._texts)
        self._vocabulary.clear()
        self._texts.clear()
        written = joined.split(" ")
        numbers = defaultdict(count(1).__next__, {"": 0})
        lowered = (word.strip("'.") for word in lower(joined, self._lang).split(" "))
        renumbered = np.array([numbers[word] if _is_word(word) else 0 for word in lowered], np.uint32)
        shapes = np.array([word[0].isupper() * _CAPITALISED + word.isupper() * _UPPER for word in written], np.uint8)
        starts_sentence = np.roll(text == 0, 1)
        # An opening quote or bracket may stand before a sentence's first word.
        starts_sentence |= np.roll(starts_sentence & (text < len(BREAKS)), 1)
        return np.array(list(numbers), object), renumbered[text], shapes[text], ~starts_sentence


def _is_word(word: str) -> bool:
    return len(word) <= LONGEST_WORD and word[:1].isalnum()


def _grouped(
    places: NDArray[np.uint32], phrases: NDArray[np.uint32], words: NDArray[np.uint32]
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The places, with equal pairs of phrase and next word together, and each pair's number, from 1."""
    pairs = phrases.astype(np.uint64)
    pairs <<= 32
    pairs |= words
    places = places[pairs.argsort()]
    pairs.sort()
    return places, np.concatenate(([True], pairs[1:] != pairs[:-1])).cumsum(dtype=np.uint32)
