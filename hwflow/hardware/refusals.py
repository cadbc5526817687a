"""What no folding can build, refused before the search begins."""

from collections.abc import Sequence

from hwflow.basics.boards import Board
from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.hardware.fit import core_limits
from hwflow.hardware.lut_layer import cost as lut_layer
from hwflow.hardware.spec import PinnedFolding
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
            f"The network {'-'.join(map(str, shape.widths))} does not fit in memory. Its weights "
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
        if pin.kind == "lut" and not lut_layer.supports(layer):
            raise InputError(
                f"target.folding makes layer {number} a LUT layer, "
                "which takes weights and activations of at most 2 bits.",
                'Use kind = "dsp", or fewer bits.',
            )
