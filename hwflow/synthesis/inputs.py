"""The files that Yosys reads."""

import re
import shutil
from pathlib import Path

from hwflow.basics.toolchain import Tool
from hwflow.compiler.build import LIBRARY, Build
from hwflow.compiler.library import fixed
from hwflow.synthesis.shift_registers import QUEUE_FIXES

SHIFT_REGISTER = "tapped_shift_register.sv"
PRIMITIVES = "primitives.v"
# Those that the RTL names, and those that Yosys has only in a library that is slow to read.
DECLARED = ("DSP48E1", "DSP48E2", "LUT6_2", "SRLC32E", "RAMB18E2", "RAMB36E2")


def cell_library(yosys: Tool) -> Path:
    return yosys.path.resolve().parent.parent / "share" / "yosys" / "xilinx"


def copy_inputs(build: Build, yosys: Tool, work: Path) -> None:
    """With everything in one folder, no path of the user's ever enters a script."""
    for name in (*build.sources, *build.memory_files):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(build.folder / name, work / name)
    for path in (work / LIBRARY).glob("*"):
        path.write_bytes(fixed(path, QUEUE_FIXES))
    for name in (SHIFT_REGISTER, "lut_rom.txt", "lut_rom.v"):
        shutil.copyfile(Path(__file__).with_name(name), work / name)
    (work / PRIMITIVES).write_text(_declarations(yosys))
    # Yosys 0.69 gives RAM512X1S 16 address bits, picks it for any deep memory, and then fails.
    rams = (cell_library(yosys) / "lutrams_xcu.txt").read_text()
    (work / "lutrams_xcu.txt").write_text(re.sub(r'("ABITS"|abits) 16\b', r"\1 9", rams))


def _declarations(yosys: Tool) -> str:
    """Primitives with only their ports and parameters: slang cannot read Yosys' models."""
    files = (cell_library(yosys) / name for name in ("cells_sim.v", "cells_xtra.v"))
    module = rf"^(module (?:{'|'.join(DECLARED)})\b.*?\);)(.*?)^endmodule"
    lines = ["module kept_net (input A, output Y); endmodule"]
    for header, body in re.findall(module, "".join(map(Path.read_text, files)), re.M | re.S):
        declared = re.findall(r"^\s*(?:parameter|input|output)\b.*;", body, re.M)
        lines += [header, *declared, "endmodule"]
    return "\n".join(lines) + "\n"
