"""The logic between registers in Yosys' netlist: the evidence on timing without Vivado."""

import re
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from hwflow.compiler.build import Build
from hwflow.hardware.lut_layer.tree import MAX_LUT_LEVELS
from hwflow.synthesis import primitives
from hwflow.synthesis.netlist import flat_cells

_LOGIC = (
    primitives.LOGIC_LUTS
    | primitives.ROM_LUTS.keys()
    | primitives.CARRY_CHAINS
    | primitives.SLICE_MULTIPLEXERS
)
_LUT_MEMORIES = primitives.RAM_LUTS.keys() | primitives.SHIFT_REGISTERS
_ADDRESS = re.compile(r"A\d?|ADDR\w|DPRA\d?")

_Paths = dict[int, int]
"""For each number of carry chains on some path to a net, the most LUTs on such a path."""


@dataclass(frozen=True)
class Depth:
    """The worst paths into a unit's registers. A slice's own multiplexers are not levels."""

    lut_levels: int  # on a path with no carry chain
    carry_chains: int
    luts_beside_carry: int  # on a path with one

    @property
    def shallow(self) -> bool:
        """At most four LUT levels, or one carry chain with the LUT that feeds each of its bits."""
        return (
            self.lut_levels <= MAX_LUT_LEVELS
            and self.carry_chains <= 1
            and self.luts_beside_carry <= 1
        )


def logic_depth(build: Build, synthesis_folder: Path) -> dict[str, Depth]:
    """By unit, from the folder that `synthesise` filled. Paths between units count too."""
    return depth_by_unit(flat_cells(build, synthesis_folder))


def depth_by_unit(cells: dict[str, Any]) -> dict[str, Depth]:
    """From a flat module's cells in Yosys' JSON, whose names begin with their unit's."""
    drivers = {net: name for name, cell in cells.items() for net in _nets(cell, "output")}
    through = {name: _nets_through(cell) for name, cell in cells.items()}
    before = {name: {drivers[n] for n in nets if n in drivers} for name, nets in through.items()}
    paths: dict[str, _Paths] = {}

    def arriving(net: int) -> _Paths:
        return paths[drivers[net]] if net in drivers else {0: 0}

    for name in TopologicalSorter(before).static_order():
        paths[name] = {} if through[name] else {0: 0}
        for net in through[name]:
            _extend(paths[name], arriving(net), *_step(cells[name], net))
    ends: dict[str, _Paths] = {}
    for name, cell in cells.items():
        if cell["type"] not in _LOGIC:
            unit = name.removeprefix("$flatten\\").partition(".")[0]
            for net in _nets(cell, "input"):
                _extend(ends.setdefault(unit, {0: 0}), arriving(net))
    return {
        unit: Depth(worst[0], max(worst), max(luts * bool(n) for n, luts in worst.items()))
        for unit, worst in ends.items()
    }


def _extend(worst: _Paths, paths: _Paths, more_chains: int = 0, more_luts: int = 0) -> None:
    for chains, luts in paths.items():
        worst[chains + more_chains] = max(worst.get(chains + more_chains, 0), luts + more_luts)


def _step(cell: dict[str, Any], net: int) -> tuple[int, int]:
    """The carry chains and LUT levels that a cell adds to a path that enters it by `net`."""
    if cell["type"] in primitives.CARRY_CHAINS:
        return int(net not in cell["connections"].get("CI", ())), 0
    return 0, int(cell["type"] not in primitives.SLICE_MULTIPLEXERS)


def _nets(cell: dict[str, Any], direction: str, ports: re.Pattern[str] | None = None) -> list[int]:
    return [
        net
        for port, nets in cell["connections"].items()
        if cell["port_directions"][port] == direction and (not ports or ports.fullmatch(port))
        for net in nets
        if isinstance(net, int)  # a constant is a string
    ]


def _nets_through(cell: dict[str, Any]) -> list[int]:
    """The inputs that reach the cell's outputs without a clock."""
    if cell["type"] in _LUT_MEMORIES:
        return _nets(cell, "input", _ADDRESS)
    return _nets(cell, "input") if cell["type"] in _LOGIC else []
