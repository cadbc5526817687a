"""The units of a layer, each described by how much of each kind of structure its RTL has.

A term counts something that can be seen in the source, such as bits of adder or of shift
register. The calibration supplies the LUTs and flip-flops that one of each takes.
"""

from dataclasses import dataclass

import numpy as np

from hwflow.hardware.cost import lut_layer
from hwflow.hardware.cost.memories import (
    ram_bram18,
    ram_luts,
    rom_bram18,
    rom_columns,
    unstyled_bram18,
)
from hwflow.hardware.design import DSP_PORT_BITS, THRESHOLD_BLOCK_DEPTH, LayerFolding, dsp_lanes
from hwflow.hardware.sizes import Sizes, address_bits, ceil_div, whole_bytes

_SHIFT_FIFO_DEPTH = 33


@dataclass(frozen=True)
class Unit:
    module: str  # the calibration's name for this kind of unit
    lut: dict[str, Sizes]
    ff: dict[str, Sizes]
    bram18: Sizes = 0
    dsp: Sizes = 0


def fifo(family: str, depth: Sizes, width: Sizes) -> Unit:
    """fifo.sv: a shift register if it is shallow, and LUT RAM otherwise."""
    shift = (depth > 0) & (depth <= _SHIFT_FIFO_DEPTH)
    deep = depth > _SHIFT_FIFO_DEPTH
    pointer = address_bits(np.maximum(depth - 1, 4))
    rows = 1 << pointer
    pointers = {
        "control": depth > 0,
        "shift_pointer": shift * pointer,
        "ram_pointers": deep * pointer,
    }
    return Unit(
        "fifo",
        lut={
            **pointers,
            "shift_bits": shift * width,
            "ram": deep * ram_luts(family, rows, width),
            "bank_select": deep * (rows > 64) * ceil_div(rows, 256) * width,
        },
        ff={**pointers, "register": (depth > 0) * width},
    )


def converter(lanes_in: Sizes, lanes_out: Sizes, bits: Sizes) -> Unit:
    """vpc.sv: a buffer of one beat from each side, in words of their common width."""
    common = np.gcd(lanes_in, lanes_out)
    words_in, words_out = lanes_in // common, lanes_out // common
    word = common * bits
    present = lanes_in != lanes_out
    words = present * (words_in + words_out)
    counter = present * address_bits(words + 1)
    return Unit(
        "converter",
        lut={
            "control": present,
            "counter": counter,
            "narrowing_words": (words_in > 1) * words,
            "widening_words": (words_in == 1) * words,
            "shifted_bits": present * words_in * word,
            "long_shifts": present * words_in**2 * word,
            "rotated_bits": (words_out > 1) * (words_in - 1) * words_in * word,
        },
        ff={"control": present, "counter": counter, "words": words, "buffer": words * word},
    )


def weights(layer: LayerFolding) -> Unit:
    """memstream.sv: a RAM with one port, two registers, a shift register and an output register."""
    depth, width = layer.cycles, layer.pe * layer.simd * layer.weight_bits
    in_luts = layer.weight_memory == "distributed"
    shared = {"control": 1, "address": address_bits(depth), "queue": width}
    lut_width = in_luts * width
    return Unit(
        "weights",
        lut={
            **shared,
            "ram": np.where(depth <= 32, 0.5, ceil_div(depth, 64)) * lut_width,
            "bank_select": (depth > 128) * ceil_div(depth, 256) * lut_width,
        },
        ff={**shared, "read": lut_width},
        bram18=0 if in_luts else ram_bram18(depth, whole_bytes(width)),
    )


def dsp_matrix(family: str, layer: LayerFolding) -> Unit:
    """mvu_vvu_axi.sv: a replay buffer, DSP slices, adder trees across SIMD and an output queue.

    The top lane of each slice holds a whole sum. The lanes below it overflow, and logic beside
    the slice keeps track of that.
    """
    lanes = dsp_lanes(family, layer.shape)
    pe, simd, sum_bits = layer.pe, layer.simd, layer.accumulator_bits
    top_lanes = ceil_div(pe, lanes)
    low_lanes = pe - top_lanes
    low_bits = (DSP_PORT_BITS[family] - layer.weight_bits) / max(lanes - 1, 1)

    replays = layer.passes > 1
    pointer = np.maximum(address_bits(layer.input_beats), 1)
    rows, width = 1 << pointer, simd * layer.input_bits
    replay_bram18 = replays * unstyled_bram18(family, rows, width)
    replay_in_luts = replays & (replay_bram18 == 0)

    shared = {
        "control": 1,
        "beat_counter": address_bits(layer.input_beats),
        "replay_pointers": replays * (pointer + 1),
        "pass_counter": address_bits(layer.passes),
        "sum_bits": pe * sum_bits,
        "low_sum_bits": low_lanes * sum_bits,
        "overflow_bits": low_lanes * max(sum_bits - low_bits, 1),
        "low_products": low_lanes * simd,
    }
    trees = {"top_tree_bits": top_lanes * sum_bits, "low_tree_bits": low_lanes * (low_bits + 1)}
    return Unit(
        "dsp_matrix",
        lut={
            **shared,
            **{name: bits * (simd - 1) for name, bits in trees.items()},
            "replay_ram": replay_in_luts * ram_luts(family, rows, width),
            "replay_select": replay_in_luts * (rows > 64) * ceil_div(rows, 256) * width,
        },
        ff={
            **shared,
            **{name: bits * np.maximum(simd - 1, 1) for name, bits in trees.items()},
            "replay_register": replay_in_luts * width,
        },
        bram18=replay_bram18,
        dsp=top_lanes * simd,
    )


def lut_matrix(layer: LayerFolding) -> Unit:
    """The LUT layer counts its own structure; the calibration scales that and adds its control."""
    lut, ff, bram18 = lut_layer.resources(layer)
    return Unit(
        "lut_matrix", {"control": 1, "structure": lut}, {"control": 1, "structure": ff}, bram18
    )


def thresholds(layer: LayerFolding) -> Unit:
    """thresholding.sv: each lane is a binary search, with a ROM and a comparator for each bit."""
    lanes, stages, bits = layer.output_lanes, layer.output_bits, layer.accumulator_bits
    neurons = layer.outputs // lanes
    depths = np.multiply.outer(1 << np.arange(stages), neurons)
    in_blocks = (depths >= THRESHOLD_BLOCK_DEPTH) & (layer.threshold_memory == "block")
    columns = ~in_blocks * rom_columns(depths, bits * lanes)
    shared = {
        "control": 1,
        "address": address_bits(neurons),
        "stages": stages,
        "result_bits": lanes * stages,
        "compared_bits": lanes * stages * bits,
    }
    return Unit(
        "thresholds",
        lut={
            **shared,
            "shallow_rom": ((depths <= 64) * columns).sum(axis=0),
            "deep_rom": ((depths > 64) * ceil_div(depths, 64) * columns).sum(axis=0),
        },
        ff={
            **shared,
            "carried_address": (stages - 1) * address_bits(neurons),
            "carried_bits": lanes * (stages - 1) * bits,
            "carried_results": lanes * stages * (stages - 1),
            "read": columns.sum(axis=0),
        },
        bram18=lanes * (in_blocks * rom_bram18(depths, bits)).sum(axis=0),
    )
