import math
from functools import partial
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.entities.segmentation import LONGEST_SEGMENT, PostCorpus, Stickiness, segment

phrases = st.lists(st.sampled_from("abc"), min_size=1, max_size=8).map(tuple)


@given(phrases, st.lists(phrases, max_size=12), st.sampled_from(["pmi", "dice", "scp"]), st.booleans())
def test_no_split_found_by_brute_force_is_stickier(words, posts, measure, normalise):
    stickiness = partial(Stickiness(measure, normalise).of, corpus=PostCorpus([words, *posts, *posts]))
    every = [
        list(pairwise((0, *cuts, len(words))))
        for count in range(len(words))
        for cuts in combinations(range(1, len(words)), count)
    ]
    allowed = [split for split in every if all(end - start <= LONGEST_SEGMENT for start, end in split)]

    def total(split):
        return sum(stickiness(words[start:end]) for start, end in split)

    found = segment(words, stickiness)
    assert found in allowed
    assert total(found) == pytest.approx(max(map(total, allowed)))


class Table(dict):
    def probability(self, phrase):
        return self.get("".join(phrase), 0.0)


CORPUS = Table(a=0.1, b=0.2, c=0.05, ab=0.02, bc=0.01, abc=0.005)


def logistic(value):
    return 1 / (1 + math.exp(-value))


@pytest.mark.parametrize(
    ("measure", "word", "phrase"),
    [
        ("pmi", logistic(math.log(0.1)), logistic(math.log(0.005 / ((0.1 * 0.01 + 0.02 * 0.05) / 2)))),
        ("dice", 2 * logistic(2 * math.log(0.1)), 2 * logistic(math.log(0.01 / ((0.1 + 0.01 + 0.02 + 0.05) / 2)))),
        ("scp", 2 * logistic(2 * math.log(0.1)), 2 * logistic(math.log(0.005**2 / ((0.1 * 0.01 + 0.02 * 0.05) / 2)))),
    ],
)
def test_stickiness_follows_the_thesis_equations(measure, word, phrase):
    assert Stickiness(measure, False).of(tuple("abc"), CORPUS) == pytest.approx(phrase)
    assert Stickiness(measure, True).of(tuple("abc"), CORPUS) == pytest.approx(phrase * 2 / 3)
    assert Stickiness(measure, True).of(("a",), CORPUS) == pytest.approx(word)


def test_collected_posts_teach_phrases():
    posts = [tuple(post.split()) for post in ("visit new york", "new york times", "love pizza", "pizza night")]
    stickiness = partial(Stickiness().of, corpus=PostCorpus(posts))
    assert segment(("love", "new", "york", "unseen", "pizza"), stickiness) == [(0, 1), (1, 3), (3, 4), (4, 5)]
