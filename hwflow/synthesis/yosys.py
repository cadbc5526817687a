"""Counts a build's LUTs, flip-flops, block RAMs and DSP slices with Yosys."""

import json
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from joblib import cpu_count

from hwflow.basics.boards import Board, Resources
from hwflow.basics.process import run_tool
from hwflow.basics.toolchain import Tool, find_tool
from hwflow.compiler.build import Build, Unit
from hwflow.synthesis.primitives import resources_of
from hwflow.synthesis.script import copy_inputs, synthesis_script, top_module

_COUNTS = "counts.json"
_TIMEOUT_S = 7200


def synthesise(build: Build, board: Board, folder: Path) -> Resources:
    """The whole core. `folder` keeps each unit's counts and the netlist."""
    counts = synthesise_units(build, board, folder, [unit.name for unit in build.units])
    return sum(counts.values(), Resources())


def synthesise_units(
    build: Build, board: Board, folder: Path, names: Collection[str], processes: int | None = None
) -> dict[str, Resources]:
    """Only the named units, shared among `processes` runs of Yosys: by default, one a core."""
    yosys, work = find_tool("yosys"), folder.absolute() / "work"
    units = [unit for unit in build.units if unit.name in names]
    copy_inputs(build, yosys, work)
    shares = _shares(build, units, processes or cpu_count())
    cells: dict[str, Counter[str]] = {}
    # Unlike an executor, this pool does not wait for Yosys after Ctrl-C.
    with ThreadPool(len(shares)) as pool:
        for found in pool.map(lambda share: _run(yosys, build, board, share, work), shares):
            cells |= found
    counts = {
        unit.name: {**asdict(resources_of(cells[unit.name])), "cells": cells[unit.name]}
        for unit in units
    }
    (folder / _COUNTS).write_text(json.dumps(counts, indent=1))
    for netlist in work.glob("*.il.gz"):
        netlist.rename(folder / netlist.name)
    shutil.rmtree(work)
    return load_counts(folder)


def load_counts(folder: Path) -> dict[str, Resources]:
    """Each unit's resources, by its name."""
    return {
        name: Resources(unit["lut"], unit["ff"], unit["bram18"], unit["dsp"])
        for name, unit in json.loads((folder / _COUNTS).read_bytes()).items()
    }


def _shares(build: Build, units: Sequence[Unit], processes: int) -> list[list[Unit]]:
    """Deals out the units, those of the widest layers first."""

    def weight(unit: Unit) -> int:
        layer = build.design.layers[unit.layer]
        return layer.pe * layer.simd * (unit.role in ("matrix", "weights")) + unit.output_bits

    shares: list[list[Unit]] = [[] for _ in range(min(processes, len(units)))]
    for unit in sorted(units, key=weight, reverse=True):
        min(shares, key=lambda share: sum(map(weight, share))).append(unit)
    return shares


def _run(
    yosys: Tool, build: Build, board: Board, units: Sequence[Unit], work: Path
) -> dict[str, Counter[str]]:
    name = units[0].name
    script, report = work / f"{name}.ys", work / f"{name}.json"
    script.write_text(synthesis_script(build, units, board.family, name))
    run_tool(
        "Yosys",
        [yosys.path, "-s", script.name],
        log=work / f"{name}.log",
        timeout_s=_TIMEOUT_S,
        env={"TMPDIR": "."},  # ABC's scratch files too stay where no path needs quoting
        products=[report],
    )
    modules = json.loads(report.read_bytes())["modules"]
    return {unit.name: _primitives(modules, top_module(build, unit)) for unit in units}


def _primitives(modules: dict[str, Any], module: str) -> Counter[str]:
    """The module's cells, and those of the modules inside it."""
    found: Counter[str] = Counter()
    for kind, copies in modules[f"\\{module}"]["num_cells_by_type"].items():
        inside = _primitives(modules, kind) if f"\\{kind}" in modules else {kind: 1}
        found.update({primitive: copies * count for primitive, count in inside.items()})
    return found
