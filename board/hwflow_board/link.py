"""What carries packed samples to the accelerator: a DMA on a board, a simulator on a host."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np


class Link(Protocol):
    def exchange(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Send batches of packed samples, and yield the packed outputs in the same order.

        Both are uint8 (samples, bytes per sample); the outputs may be grouped in any way. A batch
        is packed when it is asked for, so a link can ask for the next while the hardware works.
        """
        ...
