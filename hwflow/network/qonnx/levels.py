"""Finds where a quantised activation steps, by running it. No formula is inverted, so batch norm,
rounding modes and ties come out just as the model computes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hwflow.network.qonnx.chain import Step, run_steps
from hwflow.network.qonnx.operators import refusal

MAX_LEVELS = 256
FAR = np.float32(2**90)  # beyond any real input, with room to be scaled without overflow


@dataclass(frozen=True, eq=False)
class Levels:
    """What some steps can give each channel: `base + step * code`, for a code below `count`."""

    base: np.ndarray
    step: np.ndarray
    count: int

    def codes(self, values: np.ndarray) -> np.ndarray:
        return np.rint((values - self.base) / np.where(self.step == 0, 1, self.step))

    def mirrored(self, channels: np.ndarray) -> "Levels":
        """The same values, with the codes of these channels counted from the other end."""
        top = self.base + self.step * (self.count - 1)
        base, step = np.where(channels, top, self.base), np.where(channels, -self.step, self.step)
        return Levels(base, step, self.count)


def last_quantiser(steps: Sequence[Step]) -> int | None:
    """The index of the last step that leaves few enough levels for the hardware."""
    found = [index for index, step in enumerate(steps) if step.levels and step.levels <= MAX_LEVELS]
    return found[-1] if found else None


def find_levels(steps: Sequence[Step], width: int) -> Levels:
    """Pass every output of the last quantiser through the steps that follow it."""
    index = last_quantiser(steps)
    assert index is not None
    quantiser = steps[index]
    low, high = run_steps([quantiser], np.repeat([[-FAR], [FAR]], width, axis=1)).astype(float)
    table = run_steps(steps[index + 1 :], np.linspace(low, high, quantiser.levels or 2))
    table = np.sort(table.astype(float), axis=0)
    with np.errstate(invalid="ignore"):
        rough = Levels(table[0], np.diff(table, axis=0).max(axis=0), len(table))
        tops = np.maximum(rough.codes(table[-1]), 1)
        levels = Levels(table[0], (table[-1] - table[0]) / tops, int(np.nan_to_num(tops).max()) + 1)
        error = np.abs(levels.base + levels.step * levels.codes(table) - table)
    if not np.all(error <= 1e-3 * levels.step):
        raise refusal(
            steps[-1].node,
            "gives values that are not evenly spaced",
            "End each activation with a quantiser whose scale is finite.",
        )
    return levels


def first_reaching(
    codes_at: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray, count: int
) -> np.ndarray:
    """For each channel and each code from 1 to `count`, the least integer that reaches it.

    The search is over [low, high] and gives high + 1 for a code that is never reached.
    `codes_at` maps integers (any, channels) to codes, and must never fall.
    """
    wanted = np.arange(1, count + 1)[:, None]
    below, reaching = np.tile(low - 1, (count, 1)), np.tile(high + 1, (count, 1))
    while (unsettled := reaching - below > 1).any():
        middle = (below + reaching) // 2
        reached = codes_at(middle) >= wanted
        reaching = np.where(unsettled & reached, middle, reaching)
        below = np.where(unsettled & ~reached, middle, below)
    return np.ascontiguousarray(reaching.T)


def find_edges(steps: Sequence[Step], width: int, input_scale: float) -> tuple[np.ndarray, Levels]:
    """The least float32 feature that gives each input code, and the values that the codes mean."""

    def values_at(ranks: np.ndarray) -> np.ndarray:
        return run_steps(steps, _ranked_float(ranks).astype(float) * input_scale)

    far = np.full(width, FAR.view(np.int32), np.int64)
    first, last = values_at(np.stack([-far, far]))
    levels = find_levels(steps, width).mirrored(last < first)
    own = slice(1 if all(step.uniform for step in steps) else width)
    searched, far = Levels(levels.base[own], levels.step[own], levels.count), far[own]
    ranks = first_reaching(lambda x: searched.codes(values_at(x)), -far, far, levels.count - 1)
    edges = _ranked_float(ranks)
    return edges[:1] if np.all(edges == edges[0]) else edges, levels


def _ranked_float(ranks: np.ndarray) -> np.ndarray:
    """The float32 numbers in ascending order, with zero at rank 0."""
    magnitudes = np.abs(ranks).astype(np.int32).view(np.float32)
    return np.where(ranks < 0, -magnitudes, magnitudes)
