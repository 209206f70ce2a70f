import math

import pytest

from engine.ranking.quality import Judged, Quality, measure, ndcg


def test_ndcg_follows_the_thesis_in_not_discounting_the_second_place():
    assert ndcg([0, 3, 2]) == pytest.approx((3 + 2 / math.log2(3)) / 5)
    assert ndcg([2, 3, 0]) == 1


def test_measures_order_each_digest_by_score_and_skip_those_with_nothing_to_order():
    ordered = [Judged(1, False, 2), Judged(3, True, 0), Judged(2, True, 1)]
    quality = measure([ordered, [Judged(1, True, 3)], [Judged(1, True, 0), Judged(0, False, 0)]])
    assert quality == pytest.approx(Quality(6, 2 / 6, 3 / 6, (1 + 2 / math.log2(3)) / 3))


def test_no_ratings_give_no_figures():
    assert measure([]) == Quality(0, None, None, None)
