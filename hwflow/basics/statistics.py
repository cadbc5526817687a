"""Means over seeds and paired differences, with Student's 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """A mean, its confidence interval, and the two-sided p of its being zero."""

    mean: float
    low: float
    high: float
    p: float

    @property
    def within_noise(self) -> bool:
        return self.low <= 0 <= self.high


def mean_interval(values: Sequence[float] | np.ndarray) -> Interval:
    """From two or more independent values."""
    if len(values) < 2:
        raise ValueError("an interval needs at least two values")
    freedom = len(values) - 1
    mean = float(np.mean(values))
    error = float(np.std(values, ddof=1) / np.sqrt(len(values)))
    reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * error
    p = float(2 * stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    return Interval(mean, mean - reach, mean + reach, p)


def paired_difference(
    values: Sequence[float] | np.ndarray, baseline: Sequence[float] | np.ndarray
) -> Interval:
    """Of `values` less `baseline`, where the two share a seed at each position."""
    return mean_interval([value - base for value, base in zip(values, baseline, strict=True)])
