"""Raw rows in, scores or labels out."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from hwflow_board.bundle import Bundle
from hwflow_board.link import Link
from hwflow_board.manifest import Manifest
from hwflow_board.metrics import predictions

# Enough that starting a transfer costs little, and few enough to be packed inside a cache.
_BATCH_VALUES = 2**18


class Accelerator:
    """A bundle's network, on this board or behind `link`.

    Raw rows are what the network was trained on: images, an array, a DataFrame or named columns.
    """

    def __init__(
        self,
        bundle: str | os.PathLike[str] | Manifest,
        link: Link | None = None,
        *,
        batch: int | None = None,
    ) -> None:
        self.manifest = bundle if isinstance(bundle, Manifest) else Bundle.open(bundle).manifest
        self.batch = batch or max(1, _BATCH_VALUES // self.manifest.input_stream.padded_values)
        assert link is not None
        self.link = link

    def predict(self, raw: Any) -> np.ndarray:
        """Each row's label, or its regression targets."""
        scores = self.scores(raw)
        if self.manifest.targets:
            return scores
        best = predictions(scores)
        return np.array(self.manifest.classes)[best] if self.manifest.classes else best

    def scores(self, raw: Any) -> np.ndarray:
        """float64 (samples, outputs), in the model's output units."""
        return self.manifest.decoder.decode(self.outputs(self.manifest.encoder.encode(raw)))

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """The hardware's integers for rows that are already encoded."""
        manifest = self.manifest
        batches = (
            manifest.input_stream.pack(manifest.quantiser.encode(features[at : at + self.batch]))
            for at in range(0, len(features), self.batch)
        )
        none = np.empty((0, manifest.output_stream.values), np.int64)
        unpacked = map(manifest.output_stream.unpack, self.link.exchange(batches))
        return np.concatenate([none, *unpacked])
