"""The stream of batches. It depends on the data, the recipe and the seed, never on the network."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwflow.data.dataset import TrainingData
from hwflow.training.quantisers import Grid, input_codes
from hwflow.training.recipe import TRAINING_ROWS_SCORED, Recipe
from hwflow.training.warps import Warps

_CHUNK_VALUES = 2**20  # a chunk of inputs stays in the cache while each network learns from it
_POOL_VALUES = 2**20


class Batches(NamedTuple):
    """Some consecutive steps.

    Drawing random numbers for each step would cost as much as the step. So a step reads `keep`
    and `noise` from its entry in `starts` onward, neuron by neuron, one value for each sample.
    """

    inputs: np.ndarray  # float32 (steps, batch, features): levels, and 0 where dropped out
    targets: np.ndarray  # float32 (steps, outputs, batch): one-hot, or standardised
    rates: np.ndarray  # (steps,): the share of the peak learning rates
    frozen: np.ndarray  # bool (steps,): whether batch norm keeps its statistics
    starts: np.ndarray  # (steps,)
    keep: np.ndarray  # float32: 0 for a neuron that drops out, else 1
    noise: np.ndarray  # float32: standard normal
    steps_before: int

    @classmethod
    def undisturbed(cls, levels: np.ndarray, neurons: int) -> Self:
        """One batch to score."""
        keep = np.ones(neurons * len(levels), np.float32)
        no_targets, start = np.empty((1, 0, 0), np.float32), np.zeros(1, np.int64)
        inputs = np.ascontiguousarray(levels[None])
        return cls(inputs, no_targets, np.zeros(1), np.ones(1, bool), start, keep, keep * 0, 0)


class Examples:
    """A data set as the first layer sees it: codes on one grid, and 0 for a muted feature."""

    def __init__(self, data: TrainingData, grid: Grid, muted: tuple[int, ...] = ()) -> None:
        self.data, self.grid, self.muted = data, grid, muted
        self._top_codes = np.full(data.features, 2**grid.bits - 1, np.uint8)
        self._top_codes[list(muted)] = 0
        self.codes = self._encode(data.train.x)
        self.validation = (self._encode(data.validation.x), data.validation.y)
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(len(data.train))[:TRAINING_ROWS_SCORED])
        inverted = rng.random((len(rows), data.features), np.float32) < data.noise
        self.training = (self.invert(self.codes[rows], inverted), data.train.y[rows])
        self.centre, self.spread = target_units(data)

    def invert(self, codes: np.ndarray, where: np.ndarray) -> np.ndarray:
        """The grid is symmetric, so inverting a pixel inverts the bits of its code."""
        return (codes ^ np.negative(where.view(np.uint8))) & self._top_codes

    def levels(self, codes: np.ndarray) -> np.ndarray:
        return codes.view(np.int8) * np.int8(2) - np.int8(1) if self.grid.bipolar else codes

    def targets(self, rows: np.ndarray) -> np.ndarray:
        truth = self.data.train.y[rows]
        if self.data.is_regression:
            return (truth - self.centre) / self.spread
        return truth[:, None] == np.arange(self.data.outputs)

    def _encode(self, features: np.ndarray) -> np.ndarray:
        codes = np.empty(features.shape, np.uint8)
        for rows in row_chunks(features):
            codes[rows] = input_codes(features[rows], self.data.peak, self.grid) & self._top_codes
        return codes


def target_units(data: TrainingData) -> tuple[np.ndarray, np.ndarray]:
    """The centre and spread that turn the network's outputs into scores."""
    if not data.is_regression:
        return np.zeros(data.outputs), np.ones(data.outputs)
    centre, spread = data.train.y.mean(axis=0), data.train.y.std(axis=0)
    return centre, np.where(spread > 0, spread, 1e-6 * (1 + np.abs(centre)))


def row_chunks(table: np.ndarray) -> list[slice]:
    size = int(np.clip(_CHUNK_VALUES // 4 // table.shape[1], 1, 1_024))
    return [slice(start, start + size) for start in range(0, len(table), size)]


class BatchStream:
    """Shuffles, warps and disturbs the examples, for networks of up to `neurons` in all layers."""

    def __init__(self, examples: Examples, recipe: Recipe, seed: int, neurons: int) -> None:
        self._examples, self._recipe, data = examples, recipe, examples.data
        self._rng = rng = np.random.default_rng([seed, 0])
        self.steps_per_epoch = len(data.train) // recipe.batch_size
        self._steps = 0

        # Pools repeat past their period, so that their length changes none of their values.
        length = _POOL_VALUES + max(recipe.batch_size * neurons, data.features)
        inverted = np.resize(rng.random(_POOL_VALUES, np.float32) < data.noise, length)
        kept = np.resize(rng.random(_POOL_VALUES, np.float32) >= recipe.dropout, length)
        self._inverted = sliding_window_view(inverted, data.features)
        self._kept = sliding_window_view(kept.view(np.int8), data.features)
        self._keep = kept.astype(np.float32)
        self._noise = np.resize(rng.standard_normal(_POOL_VALUES, np.float32), length)
        warped = recipe.shift or recipe.stretch or recipe.mirror
        self._warps = Warps(data.image_shape, recipe, rng) if warped and data.image_shape else None

    def epoch(self) -> Iterator[Batches]:
        recipe, data = self._recipe, self._examples.data
        shown = self.steps_per_epoch * recipe.batch_size
        if recipe.balance:
            rarity = 1 / np.bincount(data.train.y)[data.train.y]
            order = self._rng.choice(len(data.train), shown, p=rarity / rarity.sum())
        else:
            order = self._rng.permutation(len(data.train))[:shown]
        step_values = recipe.batch_size * max(data.features, data.outputs)
        size = max(1, _CHUNK_VALUES // step_values) * recipe.batch_size
        for start in range(0, len(order), size):
            yield self._batches(order[start : start + size])

    def _batches(self, rows: np.ndarray) -> Batches:
        recipe = self._recipe
        steps = len(rows) // recipe.batch_size
        before, self._steps = self._steps, self._steps + steps
        done = (before + np.arange(steps) + 0.5) / (recipe.epochs * self.steps_per_epoch)
        targets = self._examples.targets(rows).reshape(steps, recipe.batch_size, -1)
        return Batches(
            self._levels(rows).astype(np.float32, order="C").reshape(steps, recipe.batch_size, -1),
            targets.transpose(0, 2, 1).astype(np.float32, order="C"),
            recipe.rate_factors(done),
            done > 1 - recipe.frozen_share,
            self._rng.integers(_POOL_VALUES, size=steps),
            self._keep,
            self._noise,
            before,
        )

    def _levels(self, rows: np.ndarray) -> np.ndarray:
        examples, rng = self._examples, self._rng
        codes = self._warps.apply(examples.codes[rows]) if self._warps else examples.codes[rows]
        if examples.data.noise:
            starts = rng.integers(_POOL_VALUES, size=len(rows))
            codes = examples.invert(codes, self._inverted[starts])
        if self._recipe.dropout:
            return examples.levels(codes) * self._kept[rng.integers(_POOL_VALUES, size=len(rows))]
        return examples.levels(codes)
