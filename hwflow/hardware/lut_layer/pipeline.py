"""The LUT layer's stages in time, and the output buffer that lets them run without stalling."""

from hwflow.hardware.design import LayerFolding
from hwflow.hardware.lut_layer.tree import Tree, plan_tree
from hwflow.hardware.sizes import ceil_div

MAX_LUT_ROM_WORDS = 4096
"""A deeper ROM in LUTs would need more than four levels of them, so it goes to block RAM."""


def tree_of(folding: LayerFolding) -> Tree:
    return plan_tree(folding.simd, folding.input_bits, folding.weight_bits)


def uses_block_ram(folding: LayerFolding) -> bool:
    return (folding.weight_memory == "block") | (folding.cycles > MAX_LUT_ROM_WORDS)


def total_cycles(folding: LayerFolding) -> int:
    """From a step's start to its total. Block RAM is slow to read, and gets a cycle more."""
    return 1 + uses_block_ram(folding) + tree_of(folding).latency_cycles


def sum_cycles(folding: LayerFolding) -> int:
    """From a step's start to its neuron's sum. A single beat needs no accumulator."""
    return total_cycles(folding) + (folding.input_beats > 1)


def latency_cycles(folding: LayerFolding) -> int:
    """From taking a sample's last input beat to offering its first output beat."""
    return sum_cycles(folding) + 2


def buffer_beats(folding: LayerFolding) -> int:
    """Room for one sample, for results in flight, and for one that the late count has missed."""
    round_trip_cycles = latency_cycles(folding) + 2
    beats = folding.passes + ceil_div(round_trip_cycles, folding.input_beats) + 1
    return 1 << (beats - 1).bit_length()
