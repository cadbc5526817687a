"""Picks a part of a set that stands for all of it."""

from __future__ import annotations

import numpy as np


def spread_rows(rows: int, most: int) -> np.ndarray:
    """Ascending row numbers: all of them, or one from each of `most` equal stretches.

    A file may be sorted by class, so the first rows will not do. Its classes may also take turns,
    so nor will a fixed stride. The choice is the same every time.
    """
    if rows <= most:
        return np.arange(rows)
    edges = np.arange(most + 1, dtype=np.int64) * rows // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
