"""Puts FINN's queues into shift-register LUTs, as they are written to be.

Vivado infers these. Yosys does not, and would count a flip-flop and a share of a multiplexer for
each stored bit. So the copies that Yosys reads name the primitive instead.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from hwflow_board.errors import ToolError

SHIFT_REGISTER = Path(__file__).with_name("tapped_shift_register.sv")


@dataclass(frozen=True)
class _Queue:
    array: str
    clock: str
    push: str
    newest: str
    position: str


_QUEUES = {
    "fifo.sv": _Queue("A", "clk", "push", "idat", "Ptr[$left(Ptr)-1:0]"),
    "memstream.sv": _Queue("OSrl", "clk", "Rs3", "Dat3", "OPtr"),
    "mvu_vvu_axi.sv": _Queue("OBuf", "ap_clk", "ovld", "odat", "OPtr[$left(OPtr)-1:0]"),
    "thresholding.sv": _Queue("ADat", "clk", "aload", "levels", "APtr"),
}
# The one queue whose newest entry has no name in FINN's source.
_LEVELS = """uwire [PE-1:0][M-1:0] levels;
for(genvar pe = 0; pe < PE; pe++) assign levels[pe] = pipe[pe][M].ptr;
"""


def with_shift_register(name: str, text: str) -> str:
    """FINN's library file `name`, with its queue, if it has one, as a tapped_shift_register."""
    if (queue := _QUEUES.get(name)) is None:
        return text
    array = queue.array
    instance = (
        f"{_LEVELS if queue.newest == 'levels' else ''}"
        f"uwire [$bits({array}[0])-1:0] tap;\n"
        f"tapped_shift_register #(.WIDTH($bits({array}[0])), .DEPTH($size({array}))) queue ("
        f".clk({queue.clock}), .push({queue.push}), .newest({queue.newest}), "
        f".position({queue.position}), .tap);\n"
    )
    # The instance goes before the process that pushes. Nothing reads the array any more.
    pushing = rf"(?=always_ff @\(posedge {queue.clock}\) begin\s+if\({queue.push}\))"
    text, pushes = re.subn(pushing, instance, text)
    text, reads = re.subn(re.escape(f"<= {array}[{queue.position}];"), "<= tap;", text)
    if (pushes, reads) != (1, 1):
        raise ToolError(
            f"FINN's {name} is not the one that hwflow knows: its queue {array} has changed.",
            "Reinstall the finn-plus release that hwflow requires, and unset FINN_RTLLIB.",
        )
    return text
