"""What each Xilinx primitive takes of the chip, from AMD's UG474 and UG574 on the logic blocks."""

from collections.abc import Mapping
from dataclasses import astuple

from hwflow.basics.boards import Resources
from hwflow_board.errors import ToolError

LOGIC_LUTS = {"INV", "LUT1", "LUT2", "LUT3", "LUT4", "LUT5", "LUT6", "LUT6_2"}
ROM_LUTS = {"ROM64X1": 1, "ROM128X1": 2, "ROM256X1": 4}
SHIFT_REGISTERS = {"SRL16E", "SRLC16E", "SRLC32E"}
RAM_LUTS = {
    **{"RAM32X1S": 1, "RAM64X1S": 1, "RAM128X1S": 2, "RAM256X1S": 4, "RAM512X1S": 8},
    **{"RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1D": 4, "RAM256X1D": 8},
    **{"RAM32M": 4, "RAM64M": 4, "RAM32M16": 8, "RAM64M8": 8, "RAM32X16DR8": 8, "RAM64X8SW": 8},
}
FLIP_FLOPS = {"FDRE", "FDSE", "FDCE", "FDPE"}
BLOCK_RAMS = {"RAMB18E1": 1, "RAMB18E2": 1, "RAMB36E1": 2, "RAMB36E2": 2}
DSPS = {"DSP48E1", "DSP48E2"}
CARRY_CHAINS = {"CARRY4", "CARRY8"}
SLICE_MULTIPLEXERS = {"MUXF7", "MUXF8", "MUXF9"}

_COSTS = {
    **dict.fromkeys(LOGIC_LUTS | SHIFT_REGISTERS, Resources(lut=1)),
    **{name: Resources(lut=luts) for name, luts in (ROM_LUTS | RAM_LUTS).items()},
    **dict.fromkeys(FLIP_FLOPS, Resources(ff=1)),
    **{name: Resources(bram18=halves) for name, halves in BLOCK_RAMS.items()},
    **dict.fromkeys(DSPS, Resources(dsp=1)),
    **dict.fromkeys(CARRY_CHAINS | SLICE_MULTIPLEXERS, Resources()),
}


def resources_of(cells: Mapping[str, int]) -> Resources:
    """From the number of each primitive. An unknown one is an error, never a silent zero."""
    if unknown := sorted(cells.keys() - _COSTS.keys()):
        raise ToolError(
            f"Yosys left cells that hwflow cannot count: {', '.join(unknown)}.",
            "Unset HWFLOW_YOSYS, so that hwflow runs the release that it knows.",
        )
    costs = (Resources(*(n * each for each in astuple(_COSTS[name]))) for name, n in cells.items())
    return sum(costs, Resources())
