"""The script that Yosys runs on its inputs."""

from collections.abc import Sequence
from typing import get_args

from hwflow.compiler.build import Build, Unit
from hwflow.hardware.design import Memory
from hwflow.synthesis.inputs import DECLARED, PRIMITIVES, SHIFT_REGISTER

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


def synthesis_script(build: Build, units: Sequence[Unit], name: str) -> str:
    """Writes the units' cell counts to `name`.json, and their netlists to `name`.il.gz.

    Each unit is its own module, and a LUT layer's PE is mapped once for all its copies.
    """
    family = build.design.board.family
    own = [unit.source for unit in units if is_lut_layer(build, unit)]
    shells = [unit.shell for unit in units if not is_lut_layer(build, unit)]
    synth = f"synth_xilinx -family {family} -noiopad -noclkbuf"
    lines = [
        *([_read_finn(build, shells)] if shells else []),
        *(f"read_verilog {source}" for source in own),
        f"read_verilog -lib -overwrite {PRIMITIVES}",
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
    boxes = (f"--blackboxed-module {primitive}" for primitive in DECLARED)
    sources = (*build.sources, SHIFT_REGISTER, PRIMITIVES)
    return " ".join([_SLANG, _SLANG_LIMITS, *tops, *boxes, *sources])
