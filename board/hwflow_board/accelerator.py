"""Raw rows in, scores or labels out."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from hwflow_board.bundle import Bundle
from hwflow_board.device import Device
from hwflow_board.errors import InputError
from hwflow_board.link import Link
from hwflow_board.manifest import Manifest
from hwflow_board.metrics import predictions

# Enough that starting a transfer costs little, and few enough to be packed inside a cache.
_BATCH_VALUES = 2**19


class Accelerator:
    """A bundle's network, loaded into this board's FPGA or reached through `link`.

    Raw rows are what the network was trained on: images, an array, a DataFrame or named columns.
    Any number of them is sent in transfers of `batch` rows.
    """

    def __init__(
        self,
        bundle: str | os.PathLike[str] | Manifest,
        link: Link | None = None,
        *,
        batch: int | None = None,
    ) -> None:
        if batch is not None and batch < 1:
            raise InputError(f"The batch is {batch} rows.", "Give 1 or more, or leave it out.")
        if isinstance(bundle, Manifest):
            if link is None:
                raise InputError("A manifest holds no bitstream.", "Give a bundle, or a link too.")
            self.manifest, self.link = bundle, link
        else:
            opened = Bundle.open(bundle)
            self.manifest, self.link = opened.manifest, link or Device(opened).dma
        self.batch = batch or max(1, _BATCH_VALUES // self.manifest.input_stream.padded_values)

    def predict(self, raw: Any) -> np.ndarray:
        """Each row's label, or its regression targets."""
        scores = self.scores(raw)
        if self.manifest.targets:
            return scores
        best, classes = predictions(scores), self.manifest.classes
        if not classes:
            return best
        # NumPy would turn mixed labels, such as 1 and "other", all into text.
        return np.array(classes, object if len(set(map(type, classes))) > 1 else None)[best]

    def scores(self, raw: Any) -> np.ndarray:
        """float64 (samples, outputs), in the model's output units."""
        return self.feature_scores(self.manifest.encoder.encode(raw))

    def feature_scores(self, features: np.ndarray) -> np.ndarray:
        """The scores of rows that are already encoded."""
        return np.ascontiguousarray(self.manifest.decoder.decode(self.outputs(features)))

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """The hardware's integers for rows that are already encoded."""
        manifest = self.manifest
        if not len(features):
            return np.empty((0, manifest.output_stream.values), np.int64)
        batches = (
            manifest.input_stream.pack(manifest.quantiser.encode(features[at : at + self.batch]))
            for at in range(0, len(features), self.batch)
        )
        return np.concatenate(list(map(manifest.output_stream.unpack, self.link.exchange(batches))))
