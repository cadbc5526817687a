"""The supported boards, and resource counts. Capacities are from AMD's data sheets."""

from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class Resources:
    lut: int = 0
    ff: int = 0
    bram18: int = 0
    dsp: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.lut + other.lut,
            self.ff + other.ff,
            self.bram18 + other.bram18,
            self.dsp + other.dsp,
        )


@dataclass(frozen=True)
class Board:
    name: str
    part: str
    family: Literal["xc7", "xcup"]  # Zynq-7000 or Zynq UltraScale+, as Yosys names them
    capacity: Resources

    @property
    def port_bits(self) -> int:
        """The width of the memory port that each DMA uses."""
        return 64 if self.family == "xc7" else 128


_XC7Z020 = Resources(lut=53_200, ff=106_400, bram18=280, dsp=220)

BOARDS = {
    board.name: board
    for board in (
        Board("Pynq-Z1", "xc7z020clg400-1", "xc7", _XC7Z020),
        Board("Pynq-Z2", "xc7z020clg400-1", "xc7", _XC7Z020),
        Board("Ultra96", "xczu3eg-sbva484-1-e", "xcup", Resources(70_560, 141_120, 432, 360)),
        Board("ZCU104", "xczu7ev-ffvc1156-2-e", "xcup", Resources(230_400, 460_800, 624, 1_728)),
        Board("KV260", "xck26-sfvc784-2LV-c", "xcup", Resources(117_120, 234_240, 288, 1_248)),
    )
}
