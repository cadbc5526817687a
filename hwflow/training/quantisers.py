"""The quantisation spec. Brevitas, the stack and the integer network all take it from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hwflow.data.dataset import TrainingData
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate

_HIDDEN_NOISE_SHARE = 0.125  # more than this before the last layer costs accuracy
_MUTED_BELOW = 0.3  # a pixel's own variance, as a share of the noise's


@dataclass(frozen=True)
class Grid:
    """Values that are integer levels times `step`, up to `limit`. One bit is -1 or +1."""

    bits: int
    signed: bool
    limit: float = 1.0
    root: bool = False  # for inputs: the levels are those of the square root

    @property
    def bipolar(self) -> bool:
        return self.bits == 1

    @property
    def top(self) -> int:
        """The highest level. A signed grid is symmetric, as FINN's DSP layers need."""
        return 1 if self.bipolar else 2 ** (self.bits - self.signed) - 1

    @property
    def step(self) -> float:
        return self.limit / self.top

    def levels(self, values: np.ndarray) -> np.ndarray:
        if self.bipolar:
            return np.where(values >= 0, np.float32(1), np.float32(-1))
        lowest = -self.top if self.signed else 0
        return np.clip(np.rint(values / np.float32(self.step)), lowest, self.top)


@dataclass(frozen=True)
class Quantisers:
    inputs: Grid
    weights: Grid
    activations: Grid

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        bits = candidate.activation_bits
        # Where the ReLU clips, in standard deviations of a fresh neuron: finer grids reach further.
        limit = 1.0 if bits == 1 else 3.0 if bits <= 4 else 4.0
        return cls(
            Grid(candidate.input_bits, signed=candidate.input_bits == 1, root=candidate.root_input),
            Grid(candidate.weight_bits, signed=True),
            Grid(bits, signed=bits == 1, limit=limit),
        )

    def feeding(self, layer: int) -> Grid:
        return self.activations if layer else self.inputs

    def noise_spreads(self, widths: Sequence[int], recipe: Recipe) -> np.ndarray:
        """The standard deviation of the noise that hardening adds to each layer's sums."""
        limits = [self.feeding(layer).limit for layer in range(len(widths) - 1)]
        spreads = recipe.upset_noise * np.sqrt(widths[:-1]) * limits
        spreads[:-1] *= _HIDDEN_NOISE_SHARE
        return spreads * 2 if self.weights.bipolar else spreads  # every upset then flips a sign


def muted_features(data: TrainingData, candidate: Candidate, recipe: Recipe) -> tuple[int, ...]:
    """Pixels that are mostly noise. A 1-bit weight cannot be 0, so the quantiser ignores them."""
    if recipe.name == "paper" or candidate.weight_bits > 1 or not data.noise:
        return ()
    signal = (data.train.x[:5_000] / np.float32(data.peak)).var(axis=0)
    floor = _MUTED_BELOW * min(data.noise * (1 - data.noise), signal.max())
    return tuple(np.flatnonzero(signal < floor).tolist())


def input_codes(features: np.ndarray, peak: float, grid: Grid) -> np.ndarray:
    """The unsigned code of each feature in [0, peak]."""
    shares = features.astype(np.float32) / np.float32(peak)
    shares = np.sqrt(shares) if grid.root else shares
    return (shares >= 0.5 if grid.bipolar else grid.levels(shares)).astype(np.uint8)
