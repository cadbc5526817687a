import numpy as np
import pytest
from scipy.stats import ttest_rel

from hwflow.basics.statistics import mean_interval, paired_difference


@pytest.mark.parametrize("seeds", [2, 3, 5, 40])
def test_paired_difference_equals_scipys_test(seeds):
    values, baseline = np.random.default_rng(seeds).normal([[1], [0]], size=(2, seeds))
    ours, oracle = paired_difference(values, baseline), ttest_rel(values, baseline)
    assert (ours.low, ours.high) == pytest.approx(oracle.confidence_interval())
    assert ours.p == pytest.approx(oracle.pvalue)
    assert ours.within_noise == (oracle.pvalue > 0.05)


def test_pairing_finds_a_small_gain_under_large_shared_noise():
    baseline = np.array([10.0, 50, 90, 30])
    assert not paired_difference(baseline + np.array([1, 1.1, 0.9, 1]), baseline).within_noise


def test_equal_results_are_no_gain():
    difference = paired_difference([3, 3, 3], [3, 3, 3])
    assert difference.within_noise
    assert difference.p == 1


def test_one_value_gives_no_interval():
    with pytest.raises(ValueError, match="two values"):
        mean_interval([1.0])
