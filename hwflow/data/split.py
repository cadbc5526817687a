"""Seeded splits into training, validation and test rows."""

from dataclasses import dataclass

import numpy as np

from hwflow.data.spec import DataSpec
from hwflow_board.errors import InputError


@dataclass(frozen=True)
class SplitRows:
    train: np.ndarray  # shuffled, like validation, so that any slice is a fair sample
    validation: np.ndarray
    test: np.ndarray  # in the file's order


def split_rows(
    strata: np.ndarray, test_rows: int, spec: DataSpec, rng: np.random.Generator
) -> SplitRows:
    """The last `test_rows` are the test set; if there are none, one is held out."""
    rows = rng.permutation(len(strata) - test_rows)
    if test_rows:
        test = np.arange(len(rows), len(strata))
    else:
        rows, test = _hold_out(rows, strata, spec.test_fraction)
    train, validation = _hold_out(rows, strata, spec.validation_fraction)
    return SplitRows(train, validation, np.sort(test))


def _hold_out(rows: np.ndarray, strata: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Take `share` of each stratum, but never its last row, which scikit-learn would refuse."""
    sizes = np.bincount(strata[rows])
    quotas = np.minimum(np.floor(sizes * share + 0.5), sizes - 1).clip(min=0)
    if not quotas.any():
        if sizes.max() < 2:
            raise InputError(
                f"Too few rows are left to hold any out: {len(rows):,}, no two of one class.",
                "Add rows, or lower data.test_fraction.",
            )
        quotas[sizes.argmax()] = 1
    order = np.argsort(strata[rows], kind="stable")
    ranks = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    held = np.empty(len(rows), bool)
    held[order] = ranks < np.repeat(quotas, sizes)
    return rows[~held], rows[held]
