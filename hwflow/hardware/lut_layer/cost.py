"""The LUT layer's resources and cycles. The folding's numbers may be arrays, to price many."""

import numpy as np

from hwflow.basics.shape import LayerShape
from hwflow.hardware.lut_layer.pipeline import MAX_LUT_ROM_WORDS, latency_cycles


def supports(shape: LayerShape) -> bool:
    return shape.weight_bits <= 2 and (shape.activation_bits or 0) <= 2


def pipeline_cycles(shape, simd, input_beats, block=False):
    return 5 + block + (np.asarray(input_beats) > 1) + (np.asarray(simd) * shape.input_bits > 24)


def resources(shape, pe, simd, input_beats, passes, block=False):
    words = input_beats * passes
    block = block | (words > MAX_LUT_ROM_WORDS)
    width = pe * simd * shape.weight_bits
    tree = simd * shape.input_bits * (2.0 if shape.weight_bits == 2 else 1.3)
    rom = np.where(block, 0, width * np.ceil(words / 64))
    bram = np.where(block, np.ceil(width / 36) * np.ceil(words / 512), 0)
    return 50 + rom + pe * (tree + 30 + 12 * np.ceil((passes - 1) / 32)), width + pe * 60, bram
