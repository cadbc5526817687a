"""Acc and Rob against the chance that a pixel is inverted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hwflow_board.metrics import evaluate

CHANCES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
_CHUNK_PIXELS = 2**20


def sweep(
    scores_of: Callable[[np.ndarray], np.ndarray],
    pixels: np.ndarray,
    truth: np.ndarray,
    peak: float,
    chances: Sequence[float] = CHANCES,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """The metrics at each chance. The noise adds to any that `pixels` already has."""
    return [
        {
            "chance": chance,
            "samples": len(pixels),
            **evaluate(scores_of(invert(pixels, peak, chance, seed)), truth),
        }
        for chance in chances
    ]


def invert(pixels: np.ndarray, peak: float, chance: float, seed: int) -> np.ndarray:
    """Each pixel x becomes peak - x with this chance.

    Under one seed, a higher chance inverts the same pixels and more, so curves are smooth.
    """
    generator = np.random.default_rng(seed)
    noisy = np.array(pixels, order="C")
    flat = noisy.reshape(-1)
    for start in range(0, flat.size, _CHUNK_PIXELS):
        chunk = flat[start : start + _CHUNK_PIXELS]
        hit = generator.random(chunk.size) < chance
        chunk[hit] = peak - chunk[hit]
    return noisy
