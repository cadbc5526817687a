"""Runs a built simulator: as the runtime's link, for timing, or to look inside."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
from joblib import cpu_count

from hwflow.basics.process import run_tool
from hwflow.compiler.build import Build
from hwflow.hardware.timing import layer_cycles
from hwflow.simulation.bench import read_trace

_SLOWEST_CYCLES_PER_S = 200
_PART_SAMPLES = 100  # fewer are not worth a process of their own
_PARTS_PER_CORE = 8  # so that progress shows
_TIMING_CYCLES = 20_000


@dataclass(frozen=True, eq=False)
class Run:
    packed: np.ndarray  # uint8 (samples, output bytes)
    finish_cycles: np.ndarray  # when each sample's last score left, from the first input beat
    printed: str


@dataclass(frozen=True)
class Timing:
    cycles_per_sample: float  # once the pipeline is full
    latency_cycles: int  # first input beat to last output beat, through an empty pipeline


@dataclass(frozen=True)
class Simulator:
    """The executable reads `build`'s memory files as it starts, so any of the same RTL will do."""

    executable: Path
    build: Build

    def command(self, stall_percent: int = 0, trace: bool = False) -> list[str]:
        """To be run in the build's folder, with three more arguments: see harness.cpp."""
        return [str(self.executable), str(stall_percent), str(int(trace))]

    def run(self, packed: np.ndarray, stall_percent: int = 0, trace: bool = False) -> Run:
        """Stream samples through one process, with no reset between them."""
        scratch = Path(tempfile.mkdtemp(prefix="hwflow-simulation-"))
        sent, received, cycles = (scratch / name for name in ("in.bin", "out.bin", "cycles.bin"))
        packed.tofile(sent)
        work = len(packed) * max(layer_cycles(self.build.design))
        printed = run_tool(
            "The simulator",
            [*self.command(stall_percent, trace), sent, received, cycles],
            log=scratch / "simulator.log",
            timeout_s=600 + work / _SLOWEST_CYCLES_PER_S,
            cwd=self.build.folder,
            products=[received, cycles],
        )
        outputs = np.fromfile(received, np.uint8).reshape(-1, self.build.output_stream.sample_bytes)
        run = Run(outputs, np.fromfile(cycles, "<i8"), printed)
        shutil.rmtree(scratch)  # after a failure it stays, to repeat the command
        return run

    def exchange(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The runtime's `Link`. A large set is shared among the processor's cores."""
        none = np.empty((0, self.build.input_stream.sample_bytes), np.uint8)
        packed = np.concatenate([none, *batches])
        count = max(1, min(_PARTS_PER_CORE * cpu_count(), len(packed) // _PART_SAMPLES))
        # Unlike an executor, this pool does not wait for its threads after Ctrl-C.
        with ThreadPool(min(count, cpu_count())) as pool:
            yield from (run.packed for run in pool.imap(self.run, np.array_split(packed, count)))

    def outputs(self, codes: np.ndarray, stall_percent: int = 0) -> np.ndarray:
        """The core's integers for these input codes."""
        run = self.run(self.build.input_stream.pack(codes), stall_percent)
        return self.build.output_stream.unpack(run.packed)

    def trace(self, codes: np.ndarray) -> list[np.ndarray]:
        """Every layer's output for these input codes, as `IntegerNetwork.trace` gives them."""
        run = self.run(self.build.input_stream.pack(codes), trace=True)
        return read_trace(self.build, run.printed)

    def timing(self) -> Timing:
        """With neither end ever stalling. The RTL's timing does not depend on the data."""
        half = min(max(_TIMING_CYCLES // max(layer_cycles(self.build.design)), 12), 240)
        zeros = np.zeros((2 * half, self.build.input_stream.sample_bytes), np.uint8)
        finish = self.run(zeros).finish_cycles
        return Timing(round(float(finish[-1] - finish[half - 1]) / half, 2), int(finish[0]))
