"""What a memory takes in LUTs or block RAM."""

import numpy as np

from hwflow.hardware.sizes import Sizes, ceil_div

_BRAM18_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
_YOSYS_BRAM18_COST = 129


def rom_bram18(depth: Sizes, width: Sizes) -> Sizes:
    """Nothing writes a ROM, so Yosys lays its slices of depth side by side in the blocks."""
    blocks = [ceil_div(ceil_div(depth, rows) * width, bits) for rows, bits in _BRAM18_SHAPES]
    return np.minimum.reduce(blocks)


def rom_columns(depth: Sizes, width: Sizes) -> Sizes:
    """The bits of a ROM in logic that survive: with few words, many are constant or repeat."""
    patterns = 2.0 ** np.minimum(depth, 30)
    return (patterns - 2) * -np.expm1(-width / patterns)


def ram_luts(family: str, depth: Sizes, width: Sizes) -> Sizes:
    """LUT RAM with a read and a write port: one LUT of each slice serves the write address."""
    slice_luts = 4 if family == "xc7" else 8
    bits = np.where(depth <= 32, 2, 1) * (slice_luts - 1)
    return slice_luts * ceil_div(width, bits) * ceil_div(depth, 64)


def ram_bram18(depth: Sizes, width: Sizes) -> Sizes:
    """A RAM's slices of depth share a block only in the nine-bit bytes that it can write apart."""
    blocks = [
        ceil_div(ceil_div(depth, rows) * ceil_div(width, min(bits, 9)), ceil_div(bits, 9))
        for rows, bits in _BRAM18_SHAPES
    ]
    return np.minimum.reduce(blocks)


def unstyled_bram18(family: str, depth: Sizes, width: Sizes) -> Sizes:
    """The blocks of a RAM whose style is left to Yosys: 0 where it rates LUT RAM cheaper."""
    blocks = ram_bram18(depth, width)
    banks = ceil_div(depth, 64)
    slice_bits = 42  # a width that fills whole slices: Yosys charges for a part by its share
    bit_cost = 2 * ram_luts(family, depth, slice_bits) / slice_bits + (banks - 1) / 2
    return np.where(bit_cost * width > _YOSYS_BRAM18_COST * blocks, blocks, 0)
