"""Puts FINN's queues into shift-register LUTs, as they are written to be.

Vivado infers these. Yosys does not, and would count a flip-flop and a share of a multiplexer for
each stored bit. So the copies that Yosys reads name the primitive instead.
"""

import re

from hwflow.compiler.library import Fix

# The one queue whose newest entry has no name in FINN's source.
_LEVELS = """uwire [PE-1:0][M-1:0] levels;
for(genvar pe = 0; pe < PE; pe++) assign levels[pe] = pipe[pe][M].ptr;
"""


def _queue(
    file: str, array: str, clock: str, push: str, newest: str, position: str, preamble: str = ""
) -> tuple[Fix, Fix]:
    """A tapped_shift_register goes before the process that pushes, and nothing reads `array`."""
    instance = (
        f"{preamble}uwire [$bits({array}[0])-1:0] tap;\n"
        f"tapped_shift_register #(.WIDTH($bits({array}[0])), .DEPTH($size({array}))) queue ("
        f".clk({clock}), .push({push}), .newest({newest}), .position({position}), .tap);\n"
    )
    pushing = rf"(?=always_ff @\(posedge {clock}\) begin\s+if\({push}\))"
    reason = f"Yosys infers no shift register for {array}"
    return (
        Fix((file,), reason, pushing, instance),
        Fix((file,), reason, re.escape(f"<= {array}[{position}];"), "<= tap;"),
    )


QUEUE_FIXES = (
    *_queue("fifo.sv", "A", "clk", "push", "idat", "Ptr[$left(Ptr)-1:0]"),
    *_queue("memstream.sv", "OSrl", "clk", "Rs3", "Dat3", "OPtr"),
    *_queue("mvu_vvu_axi.sv", "OBuf", "ap_clk", "ovld", "odat", "OPtr[$left(OPtr)-1:0]"),
    *_queue("thresholding.sv", "ADat", "clk", "aload", "levels", "APtr", _LEVELS),
)
