import numpy as np
import pytest

from hwflow_board.sampling import spread_rows


@pytest.mark.parametrize("rows", [0, 1, 999, 1000, 1001, 1999, 50_000])
def test_rows_are_distinct_in_order_and_always_the_same(rows):
    chosen = spread_rows(rows, 1000)
    assert len(chosen) == min(rows, 1000)
    assert chosen.tolist() == sorted(set(chosen.tolist()) & set(range(rows)))
    assert np.array_equal(chosen, spread_rows(rows, 1000))


@pytest.mark.parametrize("labels", [np.arange(10_000) // 1000, np.arange(10_000) % 10])
def test_every_class_has_its_share_whether_they_are_sorted_or_take_turns(labels):
    assert np.bincount(labels[spread_rows(len(labels), 1000)], minlength=10).min() > 70
