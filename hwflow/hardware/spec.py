"""The `[target]` table."""

from typing import Annotated, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator

from hwflow.basics.boards import BOARDS
from hwflow.basics.spec import Count, Spec
from hwflow.hardware.design import Kind, Memory

MAX_LANES = 1024

_Lanes = Annotated[Count, Field(le=MAX_LANES)]
_Rate = Annotated[float, Field(gt=0, strict=True)]


class PinnedFolding(Spec):
    """What the user fixes of one layer. The optimiser chooses the rest."""

    kind: Kind | None = None
    """The matrix unit: "dsp" for FINN's, or "lut" for the LUT layer."""
    pe: _Lanes | None = None
    """Neurons computed at once."""
    simd: _Lanes | None = None
    """Inputs read each cycle."""
    memory: Memory | None = None
    """Where the weights are kept: "distributed" (LUTs) or "block" (block RAM)."""


class TargetSpec(Spec):
    """The board, and the throughput to reach on it."""

    board: str = "Pynq-Z2"
    """Pynq-Z1, Pynq-Z2, Ultra96, ZCU104 or KV260."""
    # The PLL divides at least 800 MHz by at most 128.
    clock_mhz: Annotated[float, Field(ge=7, le=500, strict=True)] = 100.0
    """The core's clock, in whole MHz."""
    fps: _Rate | Literal["max"] = 100_000.0
    """Samples a second, or "max" for the fastest design that fits."""
    folding: tuple[PinnedFolding, ...] = ()
    """Pinned choices, first layer first, such as [{pe = 8, simd = 16}, {}, {kind = "lut"}]."""

    @field_validator("board")
    @classmethod
    def _known_board(cls, name: str) -> str:
        for known in BOARDS:
            if known.casefold() == name.casefold():
                return known
        raise ValueError(f"the board must be one of {', '.join(BOARDS)}")

    @field_validator("clock_mhz")
    @classmethod
    def _whole(cls, clock_mhz: float) -> float:
        if not clock_mhz.is_integer():
            raise ValueError("FINN builds only clocks of whole MHz")
        return clock_mhz

    @field_validator("fps", mode="wrap")
    @classmethod
    def _one_message(cls, fps: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(fps)
        except ValueError:
            raise ValueError('it must be a number above 0, or "max"') from None
