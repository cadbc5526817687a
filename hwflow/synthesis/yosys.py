"""Counts a build's LUTs, flip-flops, block RAMs and DSP slices with Yosys."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from joblib import cpu_count

from hwflow.basics.boards import Resources
from hwflow.basics.process import run_tool
from hwflow.basics.toolchain import Tool, find_tool
from hwflow.compiler.build import Build, Unit
from hwflow.synthesis.inputs import copy_inputs
from hwflow.synthesis.primitives import resources_of
from hwflow.synthesis.script import synthesis_script, top_module

_COUNTS = "counts.json"
_TIMEOUT_S = 7200


def synthesise(build: Build, folder: Path) -> Resources:
    """The whole core. `folder` keeps each unit's counts and the netlist."""
    yosys, work = find_tool("yosys"), folder.absolute() / "work"
    copy_inputs(build, yosys, work)
    shares = _shares(build, cpu_count())
    cells: dict[str, Counter[str]] = {}
    # Unlike an executor, this pool does not wait for Yosys after Ctrl-C.
    with ThreadPool(len(shares)) as pool:
        for found in pool.map(lambda share: _run(yosys, build, share, work), shares):
            cells |= found
    counts = {
        unit.name: {**asdict(resources_of(cells[unit.name])), "cells": cells[unit.name]}
        for unit in build.units
    }
    (folder / _COUNTS).write_text(json.dumps(counts, indent=1))
    for netlist in work.glob("*.il.gz"):
        netlist.rename(folder / netlist.name)
    shutil.rmtree(work)
    return sum(load_counts(folder).values(), Resources())


def load_counts(folder: Path) -> dict[str, Resources]:
    """Each unit's resources, by its name."""
    return {
        name: Resources(unit["lut"], unit["ff"], unit["bram18"], unit["dsp"])
        for name, unit in json.loads((folder / _COUNTS).read_bytes()).items()
    }


def _shares(build: Build, processes: int) -> list[list[Unit]]:
    """Deals out the units, those of the widest layers first."""

    def weight(unit: Unit) -> int:
        layer = build.design.layers[unit.layer]
        return layer.pe * layer.simd * (unit.role in ("matrix", "weights")) + unit.output_bits

    shares: list[list[Unit]] = [[] for _ in range(min(processes, len(build.units)))]
    for unit in sorted(build.units, key=weight, reverse=True):
        min(shares, key=lambda share: sum(map(weight, share))).append(unit)
    return shares


def _run(yosys: Tool, build: Build, units: Sequence[Unit], work: Path) -> dict[str, Counter[str]]:
    name = units[0].name
    script, report = work / f"{name}.ys", work / f"{name}.json"
    script.write_text(synthesis_script(build, units, name))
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
