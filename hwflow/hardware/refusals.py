"""Why a network gets no design, in words that name the resource and the remedy."""

import math
from collections.abc import Sequence

from hwflow.basics.boards import Board
from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.basics.topology import spell
from hwflow.hardware import timing
from hwflow.hardware.design import Design, possible_kinds
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.fit import core_limits, excesses
from hwflow.hardware.folding.options import MAX_HLS_BITS
from hwflow.hardware.spec import PinnedFolding, TargetSpec
from hwflow_board.errors import InputError

_MAX_INPUT_BITS = 8
_BRAM18_BITS = 18 * 1024
_LUT_BITS = 64


def check_size(shape: NetworkShape, board: Board, budget: Budget) -> None:
    for number, layer in enumerate(shape.layers, start=1):
        if layer.input_bits > _MAX_INPUT_BITS:
            raise InputError(
                f"Layer {number} has {layer.input_bits}-bit inputs, but the matrix units' "
                f"input ports take at most {_MAX_INPUT_BITS} bits.",
                f"Quantise inputs and activations to {_MAX_INPUT_BITS} bits or fewer.",
            )
    limits = core_limits(board, budget)
    needed = sum(layer.inputs * layer.outputs * layer.weight_bits for layer in shape.layers)
    held = limits.bram18 * _BRAM18_BITS + limits.lut * _LUT_BITS
    if needed > held:
        raise InputError(
            f"{_title(shape)} does not fit in memory. Its weights "
            f"take {needed:,} bits, but the {limits.bram18:,} BRAM18 blocks and {limits.lut:,} "
            f"LUTs that the core may use on the {board.name} hold {held:,}.",
            "Use fewer neurons or weight bits, or allow a larger budget or board.",
        )


def check_pins(shape: NetworkShape, pins: Sequence[PinnedFolding]) -> None:
    if len(pins) > len(shape.layers):
        raise InputError(
            f"target.folding has {len(pins)} entries, but the network has "
            f"{len(shape.layers)} layers, the output layer included.",
            "Give at most one entry for each layer.",
        )
    for number, (layer, pin) in enumerate(zip(shape.layers, pins, strict=False), start=1):
        if pin.kind and pin.kind not in possible_kinds(layer):
            raise InputError(
                f"target.folding makes layer {number} a LUT layer, "
                "which takes weights and activations of at most 2 bits.",
                'Use kind = "dsp", or fewer bits.',
            )


def too_large(target: TargetSpec, budget: Budget, smallest: Design) -> InputError:
    return InputError(
        f"{_title(smallest.shape, target.folding)} does not fit at any speed. "
        f"It needs about {_excesses(smallest, budget)}.",
        "Use fewer neurons or bits, or allow a larger budget or board.",
    )


def too_wide(shape: NetworkShape, target: TargetSpec) -> InputError:
    """Nothing else leaves a shape with no folding at all."""
    return InputError(
        f"{_title(shape, target.folding)} needs a DMA that is wider than the {MAX_HLS_BITS:,} bits "
        "that Vitis HLS builds.",
        "In target.folding, lower the first layer's simd or the last layer's pe.",
    )


def too_slow(
    target: TargetSpec, budget: Budget, fastest: Design, fast_enough: Design | None
) -> InputError:
    """`fastest` fits. `fast_enough` does not, and is None if no folding is that fast."""
    best, port_bits = estimate_design(fastest), fastest.board.port_bits
    port_cycles = timing.port_cycles(port_bits, fastest.shape)
    if fast_enough is not None:
        reason = f"That needs about {_excesses(fast_enough, budget)}."
    elif port_cycles * float(target.fps) > target.clock_mhz * 1e6:
        reason = f"A sample takes {port_cycles:,} cycles to cross the {port_bits}-bit memory port."
    else:
        reason = f"A sample takes {best.cycles_with_buses:,} cycles in {best.limited_by[0]}."
    return InputError(
        f"{_title(fastest.shape, target.folding)} cannot reach {target.fps:,.10g} samples/s "
        f"at {target.clock_mhz:g} MHz. {reason}",
        f'Set target.fps to {math.floor(best.fps):_} or less, or to "max".',
    )


def _title(shape: NetworkShape, pins: Sequence[PinnedFolding] = ()) -> str:
    return f"The network {spell(shape.widths)}" + (", as pinned," if pins else "")


def _excesses(design: Design, budget: Budget) -> str:
    return "; and ".join(excesses(estimate_design(design).resources, design.board, budget))
