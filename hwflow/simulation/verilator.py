"""Builds the simulator with Verilator and the user's C++ compiler."""

import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing.pool import ThreadPool
from pathlib import Path

from joblib import cpu_count

from hwflow.basics.digest import file_digest
from hwflow.basics.process import ask_tool, run_tool
from hwflow.basics.store import Store
from hwflow.basics.toolchain import Tool, find_tool
from hwflow.compiler.build import Build
from hwflow.hardware.timing import layer_cycles
from hwflow.simulation.bench import bench_source
from hwflow.simulation.simulator import Simulator
from hwflow_board.errors import InputError

HARNESS = Path(__file__).with_name("harness.cpp")
_TIMEOUT_S = 7200
_VERILATOR_OPTIONS = (
    *("--cc", "--top-module", "bench", "--no-timing", "--timescale", "1ns/1ps"),
    *("-O3", "--x-assign", "fast", "--x-initial", "fast"),
    *("--output-split-cfuncs", "1500"),  # the C++ compiler is slow on one huge function
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
)
# -O2 compiles for longer and runs no faster.
_CXX_OPTIONS = ("-std=c++17", "-w", "-pthread", "-pipe", "-O1")
# Each translation unit pays a second for Verilator's headers, so it is given much code.
_UNIT_BYTES = 600_000


@dataclass(frozen=True)
class _Toolchain:
    verilator: Tool
    include: Path
    compiler: tuple[str, ...]
    compiler_version: str

    @property
    def key(self) -> object:
        return [self.verilator.version, self.compiler_version, _CXX_OPTIONS]

    def compile(self, name: str, arguments: Sequence[str | Path], folder: Path) -> Path:
        """Run the C++ compiler to make `folder / name`."""
        product = folder / name
        includes = [f"-I{path}" for path in (folder, self.include, self.include / "vltstd")]
        run_tool(
            "The C++ compiler",
            [*self.compiler, *_CXX_OPTIONS, *includes, *arguments, "-o", product],
            log=folder / f"{name}.log",
            timeout_s=_TIMEOUT_S,
            products=[product],
        )
        return product


def obtain_simulator(
    build: Build, store: Store | None = None, *, assertions: bool = False
) -> Simulator:
    """Cached on the RTL and not on the memory files, so new weights need no new simulator."""
    store = store or Store()
    tools = _tools()
    options = (*_VERILATOR_OPTIONS, "--assert" if assertions else "--no-assert")
    key = {
        "sources": [file_digest(build.folder / source) for source in build.sources],
        "bench": [bench_source(build), file_digest(HARNESS), stream_constants(build)],
        "tools": [tools.key, options],
    }
    entry = store.obtain(
        "simulator", key, lambda folder: _build(build, tools, options, store, folder)
    )
    return Simulator(entry / "simulator", build)


def _build(
    build: Build, tools: _Toolchain, options: Sequence[str], store: Store, folder: Path
) -> None:
    work = folder / "work"
    work.mkdir()
    # Verilator misreads quotes and dollar signs in paths, so it gets copies by their bare names.
    for source in (*(build.folder / name for name in build.sources), HARNESS):
        shutil.copyfile(source, work / source.name)
    (work / "bench.sv").write_text(bench_source(build))
    sources = [*(Path(name).name for name in build.sources), "bench.sv"]
    with ThreadPool(cpu_count()) as pool:
        runtime = pool.apply_async(obtain_runtime, (store,))
        run_tool(
            "Verilator",
            [tools.verilator.path, *options, "--Mdir", ".", *sources],
            log=work / "verilator.log",
            timeout_s=_TIMEOUT_S,
            products=[work / "Vbench.h"],
        )
        flags = [f"-D{name}={value}" for name, value in stream_constants(build).items()]
        jobs = [
            pool.apply_async(tools.compile, (f"{unit.stem}.o", ["-c", *flags, *own, unit], work))
            for unit, own in _translation_units(work)
        ]
        objects = [job.get() for job in (*jobs, runtime)]
    tools.compile("simulator", objects, work).rename(folder / "simulator")
    shutil.rmtree(work)


def _translation_units(work: Path) -> list[tuple[Path, list[str]]]:
    """Verilator's many files, joined into a few, each with its own compiler options."""
    files = sorted(work.glob("*.cpp"), key=lambda path: -path.stat().st_size)
    start_up = [path for path in files if path.stem.endswith("Slow")]
    hot = [path for path in files if path not in start_up]
    count = min(cpu_count(), len(hot), 1 + _bytes(hot) // _UNIT_BYTES)
    groups: list[list[Path]] = [[] for _ in range(count)]
    for path in hot:
        min(groups, key=_bytes).append(path)
    units = []
    for index, group in enumerate([*groups, start_up]):
        unit = work / f"unit{index}.cpp"
        unit.write_text("".join(f'#include "{path.name}"\n' for path in group))
        units.append((unit, ["-O0"] if group is start_up else []))
    return units


def _bytes(files: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in files)


def stream_constants(build: Build) -> dict[str, int]:
    return {
        "IN_BYTES": build.input_stream.beat_bytes,
        "IN_BEATS": build.input_stream.beats,
        "OUT_BYTES": build.output_stream.beat_bytes,
        "OUT_BEATS": build.output_stream.beats,
        "PATIENCE": 10_000 + 4 * sum(layer_cycles(build.design)),
    }


def obtain_runtime(store: Store) -> Path:
    """Verilator's own library, compiled once for all designs."""
    tools = _tools()

    def build(folder: Path) -> None:
        source = folder / "runtime.cpp"
        source.write_text('#include "verilated.cpp"\n#include "verilated_threads.cpp"\n')
        tools.compile("runtime.o", ["-c", source], folder)

    return store.obtain("simulator-runtime", tools.key, build) / "runtime.o"


def _tools() -> _Toolchain:
    return _toolchain(find_tool("verilator"), os.environ.get("CXX") or "c++")


@cache
def _toolchain(verilator: Tool, compiler: str) -> _Toolchain:
    words = tuple(shlex.split(compiler))
    if shutil.which(words[0]) is None:
        raise InputError(
            f"Simulation needs a C++ compiler, and {words[0]} was not found.",
            "Install one (g++ on Debian and Ubuntu), or name yours in the CXX variable.",
        )
    root = ask_tool("Verilator", [verilator.path, "--getenv", "VERILATOR_ROOT"], timeout_s=60)
    version = ask_tool("The C++ compiler", [*words, "--version"], timeout_s=60)
    return _Toolchain(verilator, Path(root.splitlines()[-1], "include"), words, version)
