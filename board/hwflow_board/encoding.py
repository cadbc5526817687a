"""Between the model's real numbers and the accelerator's integers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

# Up to this many, vectorised comparisons beat a binary search or a table.
_FEW_EDGES = 15


@dataclass(frozen=True, eq=False)
class InputQuantiser:
    """Turns features into unsigned codes: a code counts the edges that its feature reaches."""

    edges: np.ndarray  # float32 (features, levels - 1), ascending; one row if all share it

    @property
    def bits(self) -> int:
        return int(self.edges.shape[1]).bit_length()

    def encode(self, features: np.ndarray) -> np.ndarray:
        """uint8 codes, one for each feature. Pixels that are their own codes are not copied."""
        if features.dtype == np.uint8 and len(self.edges) == 1:
            return self._encode_pixels(features)
        if self.edges.shape[1] <= _FEW_EDGES:
            return _count_reached(features, self.edges.T)
        if len(self.edges) == 1:
            return np.searchsorted(self.edges[0], features, side="right").astype(np.uint8)
        columns = [
            np.searchsorted(edges, column, side="right").astype(np.uint8)
            for edges, column in zip(self.edges, features.T, strict=True)
        ]
        return np.stack(columns, axis=1)

    @cached_property
    def _encode_pixels(self) -> Callable[[np.ndarray], np.ndarray]:
        """The quickest way to the same codes for uint8 features."""
        pixels = np.arange(256)
        table = np.searchsorted(self.edges[0], pixels, side="right").astype(np.uint8)
        if np.array_equal(table, pixels):
            return np.asarray
        if not 1 <= table[-1] <= _FEW_EDGES:
            return table.take
        darkest = np.searchsorted(table, np.arange(1, table[-1] + 1)).astype(np.uint8)
        return partial(_count_reached, edges=darkest)


def _count_reached(features: np.ndarray, edges: np.ndarray) -> np.ndarray:
    codes = (features >= edges[0]).view(np.uint8)
    for edge in edges[1:]:
        codes += (features >= edge).view(np.uint8)
    return codes


@dataclass(frozen=True, eq=False)
class ScoreDecoder:
    """Turns the accelerator's integers into scores in the model's output units."""

    # Each is float64 (outputs,). The shift holds exact halves and is added before any rounding,
    # so that scores which tie in the model still tie here.
    shift: np.ndarray
    scale: np.ndarray
    offset: np.ndarray

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs + self.shift) * self.scale + self.offset
