"""Between the model's real numbers and the accelerator's integers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class InputQuantiser:
    """Turns features into unsigned codes: a code counts the edges that its feature reaches."""

    edges: np.ndarray  # float32 (features, levels - 1), ascending; one row if all share it

    @property
    def bits(self) -> int:
        return int(self.edges.shape[1]).bit_length()

    def encode(self, features: np.ndarray) -> np.ndarray:
        """uint8 codes, one for each feature."""
        if len(self.edges) == 1:
            return np.searchsorted(self.edges[0], features, side="right").astype(np.uint8)
        columns = [
            np.searchsorted(edges, column, side="right")
            for edges, column in zip(self.edges, features.T, strict=True)
        ]
        return np.stack(columns, axis=1).astype(np.uint8)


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
