"""A network as its memories hold it, and what the RTL computes from any contents of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hwflow.hardware.design import Design, LayerFolding, dsp_lanes
from hwflow.hardware.lut_layer import memory as lut_memory
from hwflow.hardware.padding import pad_network
from hwflow.network.integer import IntegerNetwork, Layer
from hwflow.radiation import kernels

_FLOAT32_BITS = 23
_MOST_COUNTED = 63  # past this many thresholds, bisection beats comparing with all of them
_RUN_VALUES = 256


@dataclass(frozen=True, eq=False)
class StoredLayer:
    """FINN's matrix and threshold units, or the LUT layer. Arrays are padded as in the design."""

    folding: LayerFolding
    lanes: int  # neurons in each DSP slice
    weight_words: np.ndarray  # (inputs, outputs): the stored bits, as unsigned numbers
    threshold_words: np.ndarray  # (outputs, any): likewise; the LUT layer calls them limits

    @classmethod
    def of(cls, padded: Layer, folding: LayerFolding, family: str) -> Self:
        if folding.kind == "lut":
            words = lut_memory.weight_codes(folding, padded.weights).astype(np.int16)
            return cls(folding, 1, words, lut_memory.limits(folding, padded))
        none = np.empty((folding.outputs, 0), np.int64)
        thresholds = none if padded.thresholds is None else padded.thresholds
        return cls(
            folding,
            dsp_lanes(family, folding.shape),
            padded.weights % 2**folding.weight_bits,
            thresholds % 2**folding.accumulator_bits,
        )

    @property
    def is_lut(self) -> bool:
        return self.folding.kind == "lut"

    @property
    def is_raw(self) -> bool:
        return self.folding.shape.activation_bits is None

    @property
    def threshold_bits(self) -> int:
        return lut_memory.sum_bits(self.folding) if self.is_lut else self.folding.accumulator_bits

    @property
    def bits(self) -> int:
        return self._weight_bit_count + self.threshold_words.size * self.threshold_bits

    @cached_property
    def dtype(self) -> type[np.floating]:
        """The narrowest float that holds every sum and threshold."""
        return np.float32 if self.threshold_bits <= _FLOAT32_BITS else np.float64

    @cached_property
    def weights(self) -> np.ndarray:
        return self._read_weights(self.weight_words).astype(self.dtype)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """To compare with `codes @ weights`; a LUT layer of raw sums subtracts its one."""
        return self._read_thresholds(self.threshold_words).astype(self.dtype)

    def accumulate(self, codes: np.ndarray) -> np.ndarray:
        return codes.astype(self.dtype, copy=False) @ self.weights

    def activate(self, sums: np.ndarray) -> np.ndarray:
        if self.is_lut and self.is_raw:
            sums = sums - self.thresholds[:, 0]
        if self._may_overflow:
            sums = wrap(sums, self._sum_bits)
        if self.is_raw:
            return sums
        if self.is_lut or self.thresholds.shape[1] <= _MOST_COUNTED:
            return kernels.count_levels(sums, self._threshold_runs)
        return kernels.search_levels(sums, self.thresholds)

    def upset(self, addresses: np.ndarray) -> Self:
        """With these bits inverted. They are numbered through the weights, then the thresholds."""
        weights, thresholds = self.weight_words.copy(), self.threshold_words.copy()
        past = addresses - self._weight_bit_count
        for words, width, chosen in (
            (weights, self.folding.weight_bits, addresses[past < 0]),
            (thresholds, self.threshold_bits, past[past >= 0]),
        ):
            flips = (1 << chosen % width).astype(words.dtype)
            np.bitwise_xor.at(words.reshape(-1), chosen // width, flips)
        return replace(self, weight_words=weights, threshold_words=thresholds)

    @cached_property
    def weight_upsets(self) -> tuple[np.ndarray, np.ndarray]:
        """(neuron, bit, input) slopes and offsets: an upset adds `slope * code + offset`."""
        bits = range(self.folding.weight_bits)
        after = np.stack([self._read_weights(self.weight_words ^ 1 << bit).T for bit in bits], 1)
        before = self._read_weights(self.weight_words).T[:, None]
        offsets = self._excess(after) - self._excess(before)
        return (after - before).astype(np.float32, "C"), offsets.astype(np.float32, "C")

    @cached_property
    def threshold_upsets(self) -> np.ndarray:
        """(neuron, index, bit): each threshold, as `thresholds` has it, after each upset."""
        flips = (1 << bit for bit in range(self.threshold_bits))
        return np.stack([self._read_thresholds(self.threshold_words ^ flip) for flip in flips], 2)

    @cached_property
    def detours(self) -> np.ndarray:
        """(index, level): the level that comes out if only that comparison goes the wrong way."""
        count = self.threshold_words.shape[1]
        index, level = np.indices((count, count + 1))
        below = level <= index
        if self.is_lut:
            return np.where(below, level + 1, level - 1)
        # Bisection meets a threshold only from the levels around it, and ends just across it.
        reach = (index + 1) & -(index + 1)
        met = (level > index - reach) & (level <= index + reach)
        return np.where(met, np.where(below, index + 1, index), level)

    @cached_property
    def detoured(self) -> np.ndarray:
        """(level, target): whether any one wrong comparison leads there."""
        levels = np.arange(self.detours.shape[1])
        table = np.zeros((len(levels), len(levels)), bool)
        table[levels, self.detours] = True
        return table

    @property
    def _weight_bit_count(self) -> int:
        return self.weight_words.size * self.folding.weight_bits

    def _excess(self, weights: np.ndarray) -> np.ndarray:
        """What the LUT layer's unsigned arithmetic adds to a sum for each weight."""
        return (weights < 0) * np.int16(lut_memory.top_code(self.folding) * self.is_lut)

    def _read_thresholds(self, words: np.ndarray) -> np.ndarray:
        if self.is_lut:
            return words - self._excess(self.weights).sum(axis=0)[:, None]
        return wrap(words, self.threshold_bits)

    def _read_weights(self, words: np.ndarray) -> np.ndarray:
        """How each word acts, if it stands among the layer's other stored words."""
        if self.is_lut:
            return lut_memory.weight_values(self.folding, words)
        values = wrap(words, self.folding.weight_bits)
        most_negative = values == -(2 ** (self.folding.weight_bits - 1))
        return np.where(most_negative & self._borrowed_from, -values, values)

    @cached_property
    def _borrowed_from(self) -> np.ndarray:
        """Weights at the top of a DSP's port, above lanes that add up to less than zero.

        FINN leaves no guard bit there, so the most negative code overflows and turns positive.
        """
        folding = self.folding
        values = wrap(self.weight_words, folding.weight_bits).reshape(
            folding.inputs, -1, folding.pe
        )
        borrowed = np.zeros(values.shape, bool)
        for first in range(0, folding.pe, self.lanes):
            top = min(first + self.lanes, folding.pe) - 1
            for lane in range(first, top):
                lower = values[..., lane]
                borrowed[..., top] = np.where(lower == 0, borrowed[..., top], lower < 0)
        return borrowed.reshape(self.weight_words.shape)

    @property
    def _sum_bits(self) -> int:
        return self.folding.output_bits if self.is_lut else self.folding.accumulator_bits

    @cached_property
    def _may_overflow(self) -> bool:
        """Widths allow for trained contents, but not for all that upsets can make of them."""
        if self.is_lut and not self.is_raw:
            return False
        halves = self.weights.clip(min=0).sum(axis=0), -self.weights.clip(max=0).sum(axis=0)
        largest = float(np.max(halves)) * (2**self.folding.input_bits - 1)
        subtracted = float(np.abs(self.thresholds).max()) if self.is_lut else 0
        return bool(largest + subtracted >= 2 ** (self._sum_bits - 1))

    @cached_property
    def _threshold_runs(self) -> np.ndarray:
        """The LUT layer counts the thresholds that a sum reaches. FINN bisects them."""
        by_index = (self.thresholds if self.is_lut else _as_bisected(self.thresholds)).T
        threes = np.pad(by_index, ((0, -len(by_index) % 3), (0, 0)), constant_values=np.inf)
        return np.ascontiguousarray(np.tile(threes, max(1, _RUN_VALUES // threes.shape[1])))


def _as_bisected(thresholds: np.ndarray) -> np.ndarray:
    """Ordered thresholds whose count gives the level that bisection finds in these.

    Bisection meets a threshold only between two that it has met before, which thus bound it.
    """
    ends = np.pad(thresholds, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    span = ends.shape[1] - 1
    while span > 1:
        middles, bounds = ends[:, span // 2 :: span], ends[:, ::span]
        middles.clip(bounds[:, :-1], bounds[:, 1:], out=middles)
        span //= 2
    return ends[:, 1:-1]


def store_network(network: IntegerNetwork, design: Design) -> tuple[StoredLayer, ...]:
    pairs = zip(pad_network(network, design).layers, design.layers, strict=True)
    return tuple(StoredLayer.of(layer, folding, design.board.family) for layer, folding in pairs)


def pad_codes(layers: Sequence[StoredLayer], codes: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(codes), layers[0].folding.inputs), np.float32)
    padded[:, : codes.shape[1]] = codes
    return padded


def respond(layers: Sequence[StoredLayer], codes: np.ndarray) -> np.ndarray:
    for layer in layers:
        codes = layer.activate(layer.accumulate(codes))
    return codes


def upset_network(layers: Sequence[StoredLayer], addresses: np.ndarray) -> list[StoredLayer]:
    """With these bits inverted. They are numbered through the layers in turn."""
    struck = []
    for layer in layers:
        own = addresses[(addresses >= 0) & (addresses < layer.bits)]
        struck.append(layer.upset(own) if len(own) else layer)
        addresses = addresses - layer.bits
    return struck


def wrap(values: np.ndarray, bits: int) -> np.ndarray:
    """Whole numbers as two's complement of this width reads them."""
    half = 2 ** (bits - 1)
    whole = values.astype(np.int32 if bits < 30 else np.int64)
    return (((whole + half) & (2 * half - 1)) - half).astype(values.dtype)
