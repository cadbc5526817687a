"""FINN's RTL library, and the edits that hwflow makes to its copies of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from hwflow_board.errors import ToolError


@dataclass(frozen=True)
class Fix:
    files: tuple[str, ...]
    reason: str
    pattern: str
    replacement: str


# Vivado, Verilator and Yosys all get these.
CORRECTIONS = (
    Fix(
        ("mvu_vvu_axi.sv",),
        "the output queue is two short, and loses sums, when a unit of one input beat is stalled",
        r"MAX_IN_FLIGHT = CORE_PIPELINE_DEPTH;",
        "MAX_IN_FLIGHT = CORE_PIPELINE_DEPTH + (MW == SIMD? 2 : 0);",
    ),
)

# Only Verilator and Yosys get these, and none changes the logic.
PORTABILITY = (
    Fix(
        ("add_multi.sv",),
        "Verilator evaluates no constant function that is declared under a generate block",
        r"(\tuwire \[SUM_WIDTH-1:0\]  sum0;.*?)"
        r"(\t\ttypedef int unsigned  leaf_load_t.*?endfunction : init_leaf_loads\n)",
        r"\2\1",
    ),
    Fix(
        ("fifo.sv",),
        "Verilator evaluates no constant function that returns an unpacked struct",
        r"typedef struct \{",
        "typedef struct packed {",
    ),
    Fix(
        ("fifo.sv", "vpc.sv"),
        "Yosys' reader refuses `default_nettype inside a module",
        r"`default_nettype \w+\n",
        "",
    ),
    Fix(
        ("mvu.sv",),
        "Yosys' reader refuses a non-blocking assignment in an initial block",
        r"Dirty <= 0;",
        "Dirty = 0;",
    ),
    Fix(
        ("thresholding.sv",),
        "Yosys' reader refuses the reversed slice that the first search step never uses",
        r"p\.ptr\[M-1:SN\+1\] <",
        "(p.ptr[M-1:0] >> (SN+1)) <",
    ),
)


def finn_sources() -> dict[str, Path]:
    """The installed RTL and HLS sources, by the variable that tells FINN where they are."""
    installed = Path(str(distribution("finn-plus").locate_file("finn")))
    return {"FINN_RTLLIB": installed / "finn-rtllib", "FINN_CUSTOM_HLS": installed / "custom_hls"}


def fixed(path: Path, fixes: Iterable[Fix]) -> bytes:
    """A library file's contents, with those of `fixes` that are meant for it."""
    name, text = path.name, path.read_text(encoding="utf-8")
    for fix in fixes:
        if name in fix.files:
            text, count = re.subn(fix.pattern, fix.replacement, text, flags=re.DOTALL)
            if not count:
                raise ToolError(
                    f"FINN's {name} is not the one that hwflow knows: it cannot be edited where "
                    f"{fix.reason}.",
                    "Reinstall the finn-plus release that hwflow requires.",
                )
    return text.encode()
