"""Raw rows in, scores or labels out."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from hwflow_board.bundle import Bundle
from hwflow_board.device import Device
from hwflow_board.errors import InputError, ToolError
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
        return self._run(features, np.float64, self.manifest.decoder.decode)

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """The hardware's integers for rows that are already encoded."""
        return self._run(features, np.int64, np.asarray)

    def _run(
        self, features: np.ndarray, dtype: type, convert: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Each batch is converted as it arrives, while the hardware works on the next."""
        inward, outward = self.manifest.input_stream, self.manifest.output_stream
        batches = (
            inward.pack(self.manifest.quantiser.encode(features[start : start + self.batch]))
            for start in range(0, len(features), self.batch)
        )
        results: np.ndarray = np.empty((len(features), outward.values), dtype)
        filled = 0
        for packed in self.link.exchange(batches) if len(features) else ():
            results[filled : filled + len(packed)] = convert(outward.unpack(packed))
            filled += len(packed)
        if filled != len(features):
            raise ToolError(
                f"The accelerator answered {filled:,} of {len(features):,} samples.",
                "Its link must return one output for each input.",
            )
        return results
