"""The files that Yosys reads, and the script that it runs on them."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from hwflow.basics.toolchain import Tool
from hwflow.compiler.build import LIBRARY, Build, Unit
from hwflow.hardware.design import Memory
from hwflow.synthesis.shift_registers import with_shift_register

_OWN_FILES = ("tapped_shift_register.sv", "lut_rom.txt", "lut_rom.v")
_PRIMITIVES = "primitives.v"
# Those that the RTL names, and those that Yosys has only in a library that is slow to read.
_DECLARED = ("DSP48E1", "DSP48E2", "LUT6_2", "SRLC32E", "RAMB18E2", "RAMB36E2")
_SLANG = "read_slang -j 1 --allow-use-before-declare --ignore-timing --ignore-assertions"
_SLANG_LIMITS = "--unroll-limit 1000000 --max-generate-steps 10000000"
# As synth_xilinx has them, less UltraRAM, which no design asks for.
_RAM_LIBRARIES = {
    "xc7": "-lib +/xilinx/lutrams_xc5v.txt -D HAS_CASCADE -D HAS_CONFLICT_BUG",
    "xcup": "-lib lutrams_xcu.txt -D HAS_ADDRCE",
}
_BLOCK_RAM_LIBRARY = "-lib +/xilinx/brams_xc4v.txt -D HAS_SIZE_36 -D HAS_MIXWIDTH_SDP"
# synth_xilinx's last step, with plain ABC for ABC9. That one prefers three small LUTs to two large
# ones, which pays only where they are packed in pairs afterwards, and Yosys packs none.
_MAP_LUTS = (
    "opt_expr -mux_undef -noclkinv",
    "opt_merge",
    "abc -lut 6",
    "clean",
    "xilinx_srl -fixed -minlen 3",
    "techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6",
    "xilinx_dffopt",
    "opt_lut_ins -tech xilinx",
)


def is_lut_layer(build: Build, unit: Unit) -> bool:
    return unit.role == "matrix" and build.design.layers[unit.layer].kind == "lut"


def top_module(build: Build, unit: Unit) -> str:
    return unit.module if is_lut_layer(build, unit) else unit.shell


def cell_library(yosys: Tool) -> Path:
    return yosys.path.resolve().parent.parent / "share" / "yosys" / "xilinx"


def copy_inputs(build: Build, yosys: Tool, work: Path) -> None:
    """With everything in one folder, no path of the user's ever enters a script."""
    for name in (*build.sources, *build.memory_files):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(build.folder / name, work / name)
    for path in (work / LIBRARY).glob("*"):
        text = with_shift_register(path.name, path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")
    for name in _OWN_FILES:
        shutil.copyfile(Path(__file__).with_name(name), work / name)
    (work / _PRIMITIVES).write_text(_declarations(yosys))
    # Yosys 0.69 gives RAM512X1S 16 address bits, picks it for any deep memory, and then fails.
    rams = (cell_library(yosys) / "lutrams_xcu.txt").read_text()
    (work / "lutrams_xcu.txt").write_text(re.sub(r'("ABITS"|abits) 16\b', r"\1 9", rams))


def _declarations(yosys: Tool) -> str:
    """Primitives with only their ports and parameters: slang cannot read Yosys' models."""
    files = (cell_library(yosys) / name for name in ("cells_sim.v", "cells_xtra.v"))
    module = rf"^(module (?:{'|'.join(_DECLARED)})\b.*?\);)(.*?)^endmodule"
    lines = ["module kept_net (input A, output Y); endmodule"]
    for header, body in re.findall(module, "".join(map(Path.read_text, files)), re.M | re.S):
        declared = re.findall(r"^\s*(?:parameter|input|output)\b.*;", body, re.M)
        lines += [header, *declared, "endmodule"]
    return "\n".join(lines) + "\n"


def synthesis_script(build: Build, units: Sequence[Unit], family: str, name: str) -> str:
    """Writes the units' cell counts to `name`.json, and their netlists to `name`.il.gz.

    Each unit is its own module, and a LUT layer's PE is mapped once for all its copies.
    """
    own = [unit.source for unit in units if is_lut_layer(build, unit)]
    shells = [unit.shell for unit in units if not is_lut_layer(build, unit)]
    synth = f"synth_xilinx -family {family} -noiopad -noclkbuf"
    lines = [
        *([_read_finn(build, shells)] if shells else []),
        *(f"read_verilog {source}" for source in own),
        f"read_verilog -lib -overwrite {_PRIMITIVES}",
        "read_verilog -lib -nowb -overwrite +/xilinx/cells_sim.v",
        # Vivado ends a LUT at a net marked `keep`. ABC does so only if a cell is in the way.
        "insbuf -buf kept_net A Y a:keep",
        "setattr -mod -unset top",
        "hierarchy -check",
        f"{synth} -run prepare:map_memory",
        *_map_memories(family),
        f"{synth} -run map_memory:map_luts",
        *_MAP_LUTS,
        "chtype -map kept_net $_BUF_",
        "opt_clean",
        f"tee -q -o {name}.json stat -json",
        f"write_rtlil {name}.il.gz",
    ]
    return "\n".join(lines) + "\n"


def _map_memories(family: str) -> list[str]:
    """Each memory goes where its style says."""
    lut_roms = "t:$mem_v2 r:WR_PORTS=0 %i a:ram_style=block %d a:rom_style=block %d"
    return [
        *(f'setattr -set ram_style "{style}" {_styled(style)}' for style in get_args(Memory)),
        # Left to itself Yosys builds a ROM from gates, with a multiplexer for each stored bit.
        f"memory_libmap -logic-cost-rom 1000 -lib lut_rom.txt {lut_roms}",
        "techmap -map lut_rom.v",
        "opt_merge -share_all",
        f"memory_libmap {_RAM_LIBRARIES[family]} {_BLOCK_RAM_LIBRARY}",
        # No count depends on a RAM's contents, and copying them can take half of Yosys' time.
        "setparam -unset INIT t:$__XILINX_BLOCKRAM_* t:$__XILINX_LUTRAM_*",
    ]


def _styled(style: str) -> str:
    """Selects by FINN's RAM_STYLE, which Yosys ignores. slang gives a parameter as a number."""
    numbers = (f"{8 * len(longest)}'h{style.encode().hex()}" for longest in get_args(Memory))
    return " ".join(f"a:RAM_STYLE={value}" for value in (style, *numbers))


def _read_finn(build: Build, shells: Sequence[str]) -> str:
    tops = (f"--top {shell}" for shell in shells)
    boxes = (f"--blackboxed-module {primitive}" for primitive in _DECLARED)
    sources = (*build.sources, _OWN_FILES[0], _PRIMITIVES)
    return " ".join([_SLANG, _SLANG_LIMITS, *tops, *boxes, *sources])
