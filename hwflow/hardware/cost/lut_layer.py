"""The LUT layer's resources, from its structure."""

import numpy as np

from hwflow.hardware.cost.memories import ram_luts, rom_bram18, rom_columns
from hwflow.hardware.design import LayerFolding
from hwflow.hardware.lut_layer.memory import limits_per_neuron, top_code
from hwflow.hardware.lut_layer.pipeline import uses_block_ram
from hwflow.hardware.sizes import Sizes, address_bits, ceil_div

_VARYING_SHARE = 0.8  # of the limits' bits: the highest are much the same for all neurons
_TYPICAL_ROUND_TRIP_CYCLES = 9


def resources(layer: LayerFolding) -> tuple[Sizes, Sizes, Sizes]:
    """LUTs, flip-flops and BRAM18 blocks."""
    shape, pe, simd, top = layer.shape, layer.pe, layer.simd, top_code(layer)
    input_beats, passes = layer.input_beats, layer.passes
    sum_bits = address_bits(layer.inputs * top + 2)
    total_bits = address_bits(simd * top + 1)
    beat_bits = simd * shape.input_bits

    words, word_bits = layer.cycles, pe * simd * shape.weight_bits
    in_blocks = uses_block_ram(layer)
    weight_columns = rom_columns(words, word_bits)
    fetch_lut = np.where(in_blocks, 0, weight_columns * _rom_luts(words))
    fetch_ff = beat_bits + np.where(in_blocks, word_bits + beat_bits, weight_columns)

    # A counter's LUT removes one bit. A ternary product needs a LUT more; three XNORs share two.
    tree_lut = shape.input_bits * (2 * simd - 1 if shape.weight_bits == 2 else 4 * simd / 3 - 1)
    tree_ff = 2.5 * total_bits + 0.3 * beat_bits * (beat_bits > 24)

    shifts = passes > 3  # a shorter ring is flip-flops
    ring_lut = (input_beats > 1) * sum_bits * (1 + shifts * ceil_div(passes - 1, 32))
    ring_ff = (input_beats > 1) * sum_bits * np.where(shifts, 1, passes)

    limits = limits_per_neuron(layer)
    limit_columns = rom_columns(passes, pe * limits * sum_bits * _VARYING_SHARE)
    varying = _VARYING_SHARE * (1 - 2.0 ** (1 - np.minimum(passes, 30)))
    compare_lut = sum_bits * (0.4 + limits * varying) + 2 * (limits == 3)

    result_bits = pe * (limits if shape.activation_bits else sum_bits + 1)
    slot_bits = address_bits(passes + ceil_div(_TYPICAL_ROUND_TRIP_CYCLES, input_beats) + 1)
    slots = 1 << slot_bits
    buffer_lut = ram_luts("xc7", slots, result_bits) + result_bits * (slots // 128) * 2 / 3

    counter_bits = address_bits(passes) + address_bits(input_beats)
    lut = pe * (tree_lut + ring_lut + compare_lut) + limit_columns * _rom_luts(passes)
    lut += fetch_lut + buffer_lut + 16 + counter_bits + 2 * slot_bits
    ff = pe * (tree_ff + ring_ff) + limit_columns + result_bits
    ff += fetch_ff + 14 + 2 * counter_bits + 4 * slot_bits
    return lut, ff, np.where(in_blocks, rom_bram18(words, word_bits), 0)


def _rom_luts(words: Sizes) -> Sizes:
    """For each column: 64 words in a LUT and, past two of those, the LUTs that choose one."""
    luts = ceil_div(words, 64)
    return luts * np.where(luts > 2, 1.12, 1)
