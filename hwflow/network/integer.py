"""The integer network: what the hardware must compute, to the bit."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from hwflow.basics.digest import digest
from hwflow.basics.shape import LayerShape, NetworkShape
from hwflow_board.encoding import InputQuantiser, ScoreDecoder

_FLOAT32_EXACT = 2**24
_CHUNK_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Layer:
    """Unsigned codes times signed weights, then the count of thresholds that each sum reaches.

    Signs, biases and batch norm are already folded into the weights and thresholds.
    """

    weights: np.ndarray  # int16 (inputs, outputs)
    weight_bits: int  # 1: every weight is -1 or +1; else the range is +-(2**(bits - 1) - 1)
    thresholds: np.ndarray | None  # int64 (outputs, levels - 1), ascending; None: raw sums

    @property
    def activation_bits(self) -> int | None:
        return None if self.thresholds is None else int(self.thresholds.shape[1]).bit_length()

    def accumulate(self, codes: np.ndarray) -> np.ndarray:
        """Exact integer sums, through BLAS in the narrowest float that holds them."""
        bound = int(np.abs(self.weights).sum(axis=0).max()) * int(codes.max(initial=0))
        exact = np.float32 if bound < _FLOAT32_EXACT else np.float64
        return (codes.astype(exact) @ self.weights.astype(exact)).astype(np.int64)

    def activate(self, sums: np.ndarray) -> np.ndarray:
        if self.thresholds is None:
            return sums
        levels = np.empty(sums.shape, np.uint8)
        for neuron, thresholds in enumerate(self.thresholds):
            levels[:, neuron] = np.searchsorted(thresholds, sums[:, neuron], side="right")
        return levels


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    """An MLP in integers, with the maps from features and to scores at its two ends."""

    quantiser: InputQuantiser
    layers: tuple[Layer, ...]
    decoder: ScoreDecoder

    @cached_property
    def shape(self) -> NetworkShape:
        shapes, input_bits = [], self.quantiser.bits
        for layer in self.layers:
            inputs, outputs = layer.weights.shape
            shapes.append(
                LayerShape(inputs, outputs, input_bits, layer.weight_bits, layer.activation_bits)
            )
            input_bits = layer.activation_bits or 0
        return NetworkShape(tuple(shapes))

    @cached_property
    def digest(self) -> str:
        return digest(self._arrays())

    def trace(self, codes: np.ndarray) -> list[np.ndarray]:
        """Every layer's output for these input codes."""
        outputs = []
        for layer in self.layers:
            codes = layer.activate(layer.accumulate(codes))
            outputs.append(codes)
        return outputs

    def outputs(self, codes: np.ndarray) -> np.ndarray:
        """The integers that the accelerator must send for these input codes."""
        rows = max(1, _CHUNK_VALUES // max(max(layer.weights.shape) for layer in self.layers))
        chunks = np.split(codes, range(rows, len(codes), rows))
        return np.concatenate([self.trace(chunk)[-1] for chunk in chunks], dtype=np.int64)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.decoder.decode(self.outputs(self.quantiser.encode(features)))

    def save(self, path: Path) -> None:
        np.savez_compressed(path, allow_pickle=False, **self._arrays())

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            layers = tuple(
                Layer(stored[f"weights_{index}"], int(bits), stored.get(f"thresholds_{index}"))
                for index, bits in enumerate(stored["weight_bits"])
            )
            decoder = ScoreDecoder(stored["shift"], stored["scale"], stored["offset"])
            return cls(InputQuantiser(stored["edges"]), layers, decoder)

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "edges": self.quantiser.edges,
            "weight_bits": np.array([layer.weight_bits for layer in self.layers]),
            "shift": self.decoder.shift,
            "scale": self.decoder.scale,
            "offset": self.decoder.offset,
        }
        for index, layer in enumerate(self.layers):
            arrays[f"weights_{index}"] = layer.weights
            if layer.thresholds is not None:
                arrays[f"thresholds_{index}"] = layer.thresholds
        return arrays
