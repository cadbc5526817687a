"""A pynq device whose FPGA is the Verilator model. This runs in a board's Python, not hwflow's.

It models what a driver can get wrong: the DMAs' registers, a cache that must be flushed and
invalidated, the clock tree, and scarce contiguous memory. It does not model the bus's timing.
"""

import json
import os
import subprocess
import tempfile
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pynq
from pynq.buffer import PynqBuffer
from pynq.metadata.runtime_metadata_parser import RuntimeMetadataParser
from pynqmetadata.frontends import Metadata

_CONTIGUOUS_BYTES = 128 * 2**20
_PAGE_BYTES = 4096
_REFERENCE_MHZ = 100
_PART_SAMPLES = 200  # the transfers that the runtime times are too short to be split
# Written out apart from the runtime's, since this side stands for the hardware.
_CONTROL, _ADDRESS_LOW, _ADDRESS_HIGH, _SAMPLES = 0x00, 0x10, 0x14, 0x1C
_START, _DONE, _IDLE = 1, 2, 4


@dataclass(frozen=True)
class Family:
    arch: str
    memory_base: int
    registers: dict[int, int]  # at boot: the I/O PLL, and the divisors of an fclk0 of 50 MHz


FAMILIES = {
    "xc7": Family("armv7l", 0x1800_0000, {0xF800_0108: 20 << 12, 0xF800_0170: 4 << 20 | 5 << 8}),
    # Its buffers lie above 4 GB, so that the upper half of an address matters.
    "xcup": Family(
        "aarch64", 0x8_0000_0000, {0xFF5E_0020: 1 << 16 | 90 << 8, 0xFF5E_00C0: 2 << 16 | 15 << 8}
    ),
}


class DmaRegisters:
    """The control interface that Vitis HLS gives each DMA."""

    def __init__(self) -> None:
        self.words = {_CONTROL: _IDLE, _ADDRESS_LOW: 0, _ADDRESS_HIGH: 0, _SAMPLES: 0}
        self.address = self.samples = 0  # latched at the start

    @property
    def running(self) -> bool:
        return not self.words[_CONTROL] & _IDLE

    def read(self, offset: int) -> int:
        word = self.words.get(offset, 0)
        if offset == _CONTROL:
            self.words[_CONTROL] &= ~_DONE  # reading clears it
        return word

    def write(self, offset: int, word: int) -> None:
        if offset != _CONTROL:
            self.words[offset] = word
        elif word & _START and not self.running:
            self.words[_CONTROL] = self.words[_CONTROL] & _DONE | _START
            self.address = self.words[_ADDRESS_HIGH] << 32 | self.words[_ADDRESS_LOW]
            self.samples = self.words[_SAMPLES]

    def complete(self) -> None:
        self.words[_CONTROL] = _DONE | _IDLE


class VirtualDevice(pynq.Device):
    def __init__(self, family: str) -> None:
        super().__init__("virtual")
        self.arch = FAMILIES[family].arch
        self.capabilities = {"REGISTER_RW": True, "HWFLOW_VIRTUAL": True}
        self.registers = dict(FAMILIES[family].registers)
        self._next_address = FAMILIES[family].memory_base
        self._memory: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()
        self._dmas: dict[int, DmaRegisters] = {}
        self._seconds = 0.0

    def simulated_seconds(self) -> float:
        """Advances only while the core works."""
        return self._seconds

    def get_rails(self) -> dict[str, Any]:
        """Like the Pynq-Z2, it has no power sensors."""
        return {}

    def get_bitfile_metadata(self, bitfile_name: str) -> RuntimeMetadataParser:
        return RuntimeMetadataParser(Metadata(input=Path(bitfile_name).with_suffix(".hwh")))

    def download(self, bitstream: pynq.Bitstream, parser: RuntimeMetadataParser) -> None:
        """A placeholder bitstream names the simulator that stands for the configured FPGA."""
        try:
            self._core = json.loads(Path(bitstream.bitfile_name).read_bytes())
        except ValueError as error:
            raise RuntimeError("the virtual board loads only placeholders") from error
        self._idma, self._odma, self._polls = DmaRegisters(), DmaRegisters(), 0
        self._dmas = {
            parser.ip_dict["idma0"]["phys_addr"]: self._idma,
            parser.ip_dict["odma0"]["phys_addr"]: self._odma,
        }
        self.post_download(bitstream, parser)

    def allocate(self, shape: Any, dtype: Any, cacheable: bool = False) -> PynqBuffer:
        """The array is the CPU's cached view. Its `bo` also holds the memory that the DMAs see."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if size + sum(map(len, self._memory.values())) > _CONTIGUOUS_BYTES:
            raise RuntimeError("BO allocation failed")
        address = self._next_address
        self._next_address += (size // _PAGE_BYTES + 1) * _PAGE_BYTES
        memory, cached = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
        self._memory[address] = memory
        return PynqBuffer(
            shape, dtype, buffer=cached, bo=(memory, cached), device=self, device_address=address
        )

    def flush(self, bo: tuple[np.ndarray, np.ndarray], offset: int, _: int, size: int) -> None:
        memory, cached = bo
        memory[offset : offset + size] = cached[offset : offset + size]

    def invalidate(self, bo: tuple[np.ndarray, np.ndarray], offset: int, _: int, size: int) -> None:
        memory, cached = bo
        cached[offset : offset + size] = memory[offset : offset + size]

    def read_registers(self, address: int, length: int) -> bytes:
        offset = address % _PAGE_BYTES
        if dma := self._dmas.get(address - offset):
            if offset == _CONTROL:
                self._poll()
            return dma.read(offset).to_bytes(length, "little")
        return self.registers.get(address, 0).to_bytes(length, "little")

    def write_registers(self, address: int, data: bytes) -> None:
        offset, word = address % _PAGE_BYTES, int.from_bytes(data, "little")
        if dma := self._dmas.get(address - offset):
            dma.write(offset, word)
        else:
            self.registers[address] = word

    def _poll(self) -> None:
        """A transfer happens only at the second poll, so a driver that does not wait is wrong."""
        if self._idma.running and self._odma.running and self._idma.samples == self._odma.samples:
            self._polls += 1
            if self._polls == 2 and self._transfer():
                self._polls = 0
                self._idma.complete()
                self._odma.complete()

    def _transfer(self) -> bool:
        """Whether the core sent every sample. If not, the DMAs wait for ever, as real ones do."""
        source = self._window(self._idma, self._core["input_bytes"])
        target = self._window(self._odma, self._core["output_bytes"])
        samples = source.reshape(self._idma.samples, -1)
        count = max(1, min(len(os.sched_getaffinity(0)), len(samples) // _PART_SAMPLES))
        # The host's cores share a long transfer. Each part repeats the last sample of the one
        # before, so that its own are timed through a pipeline that is already busy.
        edges = [len(samples) * part // count for part in range(count + 1)]
        parts = [samples[max(start - 1, 0) : end] for start, end in pairwise(edges)]
        try:
            with ThreadPoolExecutor(count) as pool:
                (first, finish), *later = pool.map(self._simulate, parts)
        except subprocess.CalledProcessError:
            return False
        target[:] = np.concatenate([first, *(outputs[1:] for outputs, _ in later)], axis=None)
        cycles = finish[-1] + sum(finish[-1] - finish[0] for _, finish in later)
        # The core's PLL multiplies whatever reference it is given.
        clock_mhz = self._core["clock_mhz"] * pynq.Clocks.fclk0_mhz / _REFERENCE_MHZ
        self._seconds += int(cycles) / (clock_mhz * 1e6)
        return True

    def _simulate(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's output bytes, and the cycle in which the last of them left."""
        with tempfile.TemporaryDirectory() as folder:
            inputs, outputs, cycles = (Path(folder, name) for name in ("in", "out", "cycles"))
            samples.tofile(inputs)
            command = [*self._core["command"], inputs, outputs, cycles]
            subprocess.run(command, cwd=self._core["folder"], check=True)
            packed = np.fromfile(outputs, np.uint8).reshape(len(samples), -1)
            return packed, np.fromfile(cycles, "<i8")

    def _window(self, dma: DmaRegisters, sample_bytes: int) -> np.ndarray:
        size = dma.samples * sample_bytes
        for base, memory in self._memory.items():
            if base <= dma.address <= base + len(memory) - size:
                return memory[dma.address - base :][:size]
        raise MemoryError(f"a DMA reached for {size} bytes at {dma.address:#x}, in no buffer")
