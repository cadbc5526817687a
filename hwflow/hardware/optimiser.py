"""Plans the cheapest design that meets a throughput, or the fastest that fits.

A design's price is the sum of its shares of the chip's LUTs, flip-flops, block RAMs and DSPs.
"""

import math
from dataclasses import astuple, dataclass

import numpy as np

from hwflow.basics.boards import BOARDS, Board
from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.hardware.design import Design
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.fit import core_limits
from hwflow.hardware.folding.chain import choose_foldings
from hwflow.hardware.folding.options import layer_options
from hwflow.hardware.refusals import check_pins, check_size, too_large, too_slow, too_wide
from hwflow.hardware.spec import PinnedFolding, TargetSpec
from hwflow.hardware.timing import port_cycles

_ANY_CYCLES = 2**40
_HEADROOM = np.array([0.9, 0.9, 1, 1])
"""LUTs and flip-flops are estimates, so plan within this share of each limit where possible."""
_LATENCY_SHARE = 0.05
"""With `fps = "max"`, the share of the chip that it is worth to answer one sample period sooner."""


def plan_design(shape: NetworkShape, target: TargetSpec, budget: Budget) -> Design:
    """Needs only the shape, so a network that cannot fit is refused before it is trained."""
    budget.enforce(shape)
    board = BOARDS[target.board]
    check_size(shape, board, budget)
    check_pins(shape, target.folding)
    pins = target.folding + (PinnedFolding(),) * (len(shape.layers) - len(target.folding))
    limits = np.array(astuple(core_limits(board, budget)))
    search = _Search(shape, pins, board, target.clock_mhz)

    if target.fps == "max":
        cycles = _ANY_CYCLES
        design = search.fastest(limits * _HEADROOM)
    else:
        cycles = math.floor(min(target.clock_mhz * 1e6 / target.fps, _ANY_CYCLES))
        design = search.cheapest(cycles, limits * _HEADROOM).fitting
    if design is not None:
        return design
    attempt = search.cheapest(cycles, limits)
    if attempt.fitting is not None:
        return attempt.fitting
    if (fastest := search.fastest(limits)) is not None:
        raise too_slow(target, budget, fastest, attempt.nearest)
    if (smallest := search.cheapest(_ANY_CYCLES, limits).nearest) is None:
        raise too_wide(shape, target)
    raise too_large(target, budget, smallest)


@dataclass(frozen=True)
class _Attempt:
    fitting: Design | None
    nearest: Design | None = None  # if none fits: the one that overshoots its limits least


@dataclass(frozen=True)
class _Search:
    shape: NetworkShape
    pins: tuple[PinnedFolding, ...]
    board: Board
    clock_mhz: float

    def cheapest(self, cycles: int, limits: np.ndarray, latency_share: float = 0) -> _Attempt:
        breadth = 2 if latency_share else 1
        options = layer_options(self.shape, self.pins, self.board, cycles, breadth)
        if not all(options):
            return _Attempt(None)
        pinned = any(pin.pe or pin.simd for pin in self.pins)
        latency_price = latency_share / cycles
        chosen = choose_foldings(self.board, options, cycles, limits, latency_price, pinned)
        if chosen is None:
            return _Attempt(None)
        layers, fits = chosen
        design = Design(self.board.name, self.clock_mhz, layers)
        return _Attempt(design) if fits else _Attempt(None, nearest=design)

    def fastest(self, limits: np.ndarray) -> Design | None:
        """Bisects on the cycles, from the fewest in which the input can cross the bus."""
        low = port_cycles(self.board.port_bits, self.shape)
        if design := self.cheapest(low, limits, _LATENCY_SHARE).fitting:
            return design
        if (design := self.cheapest(_ANY_CYCLES, limits).fitting) is None:
            return None
        while (high := estimate_design(design).cycles_with_buses) > low + 1:
            middle = max(math.isqrt(low * high), low + 1)
            if faster := self.cheapest(middle, limits).fitting:
                design = faster
            else:
                low = middle
        return self.cheapest(high, limits, _LATENCY_SHARE).fitting or design
