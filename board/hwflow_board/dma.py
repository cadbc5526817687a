"""Drives FINN's two DMAs: idma0 feeds the core from memory, and odma0 stores what it sends."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from hwflow_board.errors import ToolError
from hwflow_board.manifest import Manifest

_CONTROL, _ADDRESS_LOW, _ADDRESS_HIGH, _SAMPLES = 0x00, 0x10, 0x14, 0x1C
_START, _DONE, _IDLE = 1, 2, 4


class Transfer:
    """A pair of contiguous buffers. The CPU sees them through its cache, and the DMAs do not."""

    def __init__(self, inputs: Any, outputs: Any) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.samples = 0

    def fill(self, packed: np.ndarray) -> None:
        self.samples = len(packed)
        np.asarray(self.inputs)[: self.samples] = packed
        self.inputs.flush()

    def collect(self) -> np.ndarray:
        self.outputs.invalidate()
        return np.asarray(self.outputs)[: self.samples].copy()


class Dma:
    """The `Link` on a board. `overlay` is pynq's, and `allocate` makes a buffer of bytes."""

    patience_s = 5.0
    """How long any wait may last beyond four times the time that its samples should take."""

    def __init__(
        self, overlay: Any, allocate: Callable[[tuple[int, int]], Any], manifest: Manifest
    ) -> None:
        self._overlay, self._allocate, self._manifest = overlay, allocate, manifest
        self._idma, self._odma = overlay.idma0, overlay.odma0
        self._spare: list[Transfer] = []
        self._samples_started = 0

    def exchange(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """While one batch is in the hardware, the last is unpacked and the next is packed."""
        self.settle()
        running = None
        for packed in batches:
            waiting = self._take(len(packed))
            waiting.fill(packed)
            if running:
                self.finish()
            self.start(waiting)
            if running:
                yield running.collect()
            running = waiting
        if running:
            self.finish()
            yield running.collect()

    def transfer(self, samples: int) -> Transfer:
        """New buffers with room for this many samples."""
        streams = self._manifest.input_stream, self._manifest.output_stream
        return Transfer(*(self._allocate((samples, stream.sample_bytes)) for stream in streams))

    def settle(self) -> None:
        """Wait for a transfer that an interrupted call left running."""
        if not self._overlay.is_loaded():
            raise ToolError(
                "Another bitstream has replaced this accelerator's.",
                "The FPGA holds one design at a time: make a new Accelerator to load it again.",
            )
        self._wait(_IDLE)

    def start(self, transfer: Transfer) -> None:
        self._samples_started = transfer.samples
        for dma, buffer in ((self._odma, transfer.outputs), (self._idma, transfer.inputs)):
            high, low = divmod(int(buffer.device_address), 2**32)
            dma.write(_ADDRESS_LOW, low)
            dma.write(_ADDRESS_HIGH, high)
            dma.write(_SAMPLES, transfer.samples)
            dma.write(_CONTROL, _START)

    def finish(self) -> None:
        self._wait(_DONE)

    def _take(self, samples: int) -> Transfer:
        """The older of two transfers that take turns, grown if it is too small."""
        older = self._spare.pop(0) if len(self._spare) == 2 else None
        fits = older is not None and len(older.inputs) >= samples
        self._spare.append(older if older and fits else self.transfer(samples))
        return self._spare[-1]

    def _wait(self, flag: int) -> None:
        cycles = self._samples_started * (self._manifest.cycles_per_sample or 0)
        limit_s = self.patience_s + 4 * cycles / (self._manifest.clock_mhz * 1e6)
        deadline = time.monotonic() + limit_s
        # The clock is read before the register, so a pause of this process is never a timeout.
        while True:
            late = time.monotonic() > deadline
            if self._odma.read(_CONTROL) & flag:
                return
            if late:
                raise ToolError(
                    f"The accelerator did not finish within {limit_s:.3g} s. "
                    f"idma0: {_registers(self._idma)}. odma0: {_registers(self._odma)}.",
                    "Load the bundle again; if that does not help, restart the board. "
                    "Control bits: 1 started, 2 done, 4 idle.",
                )


def _registers(dma: Any) -> str:
    address = dma.read(_ADDRESS_HIGH) << 32 | dma.read(_ADDRESS_LOW)
    return f"control {dma.read(_CONTROL):#x}, address {address:#x}, samples {dma.read(_SAMPLES)}"
