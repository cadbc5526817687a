"""The foldings of each layer that are fast enough and worth weighing.

Between layers they have no FIFO yet: that depends on both neighbours. They come in batches:
a batch is one `LayerFolding` whose counts are arrays of one length.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import get_args

import numpy as np

from hwflow.basics.boards import Board
from hwflow.basics.shape import LayerShape, NetworkShape
from hwflow.hardware import timing
from hwflow.hardware.design import (
    THRESHOLD_BLOCK_DEPTH,
    Kind,
    LayerFolding,
    Memory,
    accumulator_bits,
    possible_kinds,
    stored_bits,
)
from hwflow.hardware.lut_layer.pipeline import MAX_LUT_ROM_WORDS
from hwflow.hardware.sizes import Sizes, ceil_div
from hwflow.hardware.spec import MAX_LANES, PinnedFolding

MAX_HLS_BITS = 8191  # of the word through which a DMA converts between the bus and the stream

_COUNTS = ("inputs", "outputs", "pe", "simd", "threshold_pe", "fifo_depth")
_PADDINGS = (8, 32)  # the fewest and the most widths tried; between them, a quarter of the layer
_LUT_ROM_DEPTH = 64  # a block RAM cannot beat one LUT a bit


def layer_options(
    shape: NetworkShape, pins: Sequence[PinnedFolding], board: Board, cycles: int, breadth: int
) -> list[list[LayerFolding]]:
    """For each layer, batches of foldings that take at most `cycles`, buses included.

    `breadth` is how many PEs are tried from the least that keeps up. More only buy latency.
    """
    next_pins = [*pins[1:], PinnedFolding()]
    widths = [
        _padded_widths(layer.outputs, math.lcm(pin.pe or 1, following.simd or 1))
        for layer, pin, following in zip(shape.layers, pins, next_pins, strict=True)
    ]
    options = []
    for index, (layer, pin) in enumerate(zip(shape.layers, pins, strict=True)):
        is_last = index == len(pins) - 1
        batches: list[LayerFolding] = []
        for kind in _kinds(layer, pin):
            bits = stored_bits(kind, layer.input_bits)
            if index:
                inputs, simd = _divisors(widths[index - 1], pin.simd)
            else:
                inputs, simd = _bus_inputs(layer.inputs, bits, pin.simd, board.port_bits, cycles)
            tries = breadth + is_last  # the least PE may not suit the output bus
            batch = _fold(layer, kind, inputs, simd, widths[index], pin.pe, cycles, tries)
            if index == 0 and kind == "dsp":
                # Only a unit that reads faster than the bus delivers needs to gather a sample.
                beats = timing.bus_beats(board.port_bits, batch.inputs, batch.simd, bits)
                bursts = (batch.passes > 1) & (beats > batch.input_beats)
                batch = replace(batch, fifo_depth=timing.fifo_depth(batch.input_beats) * bursts)
            if is_last:
                stream = (board.port_bits, batch.outputs, batch.output_lanes, batch.output_bits)
                batch = select(batch, _dma_carries(stream, cycles))
                sent_bits = {batch.output_bits}
            else:
                following = shape.layers[index + 1]
                next_kinds = _kinds(following, next_pins[index])
                sent_bits = {stored_bits(other, following.input_bits) for other in next_kinds}
            for output_bits in sorted(sent_bits):
                batches += _with_memories(replace(batch, output_bits=output_bits), pin.memory)
        options.append([batch for batch in batches if np.size(batch.pe)])
    return options


def select(batch: LayerFolding, rows: Sizes) -> LayerFolding:
    """Some of a batch's foldings, or with an integer, one plain folding."""
    counts = {name: getattr(batch, name) for name in _COUNTS}
    chosen = {name: column[rows] for name, column in counts.items() if column is not None}
    plain: dict[str, Sizes] = {name: x if x.ndim else int(x) for name, x in chosen.items()}
    return replace(batch, **plain)


def _kinds(layer: LayerShape, pin: PinnedFolding) -> list[Kind]:
    return [kind for kind in possible_kinds(layer) if pin.kind in (None, kind)]


def _padded_widths(width: int, step: int) -> np.ndarray:
    fewest, most = _PADDINGS
    count = max(min(width // 4, most) // step, fewest) + 1
    return (ceil_div(width, step) + np.arange(count)) * step


def _divisors(widths: np.ndarray, pinned: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each width beside each of its divisors, in ascending order of both."""
    lanes = np.array([pinned]) if pinned else np.arange(1, min(widths.max(), MAX_LANES) + 1)
    rows, columns = np.nonzero(widths[:, None] % lanes == 0)
    return widths[rows], lanes[columns]


def _bus_inputs(
    features: int, bits: int, pinned: int | None, port_bits: int, cycles: int
) -> tuple[np.ndarray, np.ndarray]:
    """Padded widths and SIMDs that the bus can feed: the least SIMD for each count of beats."""
    simd = np.array([pinned]) if pinned else np.arange(1, min(features + port_bits, MAX_LANES) + 1)
    beats = ceil_div(features, simd)[:, None] + np.arange(port_bits // 8)
    fed = _dma_carries((port_bits, beats * simd[:, None], simd[:, None], bits), cycles)
    fewest = np.where(fed, beats, cycles + 1).min(axis=1)
    useful = fewest < np.minimum.accumulate(np.append(cycles + 1, fewest[:-1]))
    return (fewest * simd)[useful], simd[useful]


def _dma_carries(stream: tuple[int, Sizes, Sizes, Sizes], cycles: int) -> np.ndarray:
    """Whether a DMA can be built for the port, values, lanes and bits, and is fast enough."""
    buildable = np.lcm(*timing.dma_widths(*stream)) <= MAX_HLS_BITS
    return buildable & (timing.bus_beats(*stream) <= cycles)


def _fold(
    layer: LayerShape,
    kind: Kind,
    inputs: np.ndarray,
    simd: np.ndarray,
    widths: np.ndarray,
    pinned_pe: int | None,
    cycles: int,
    tries: int,
) -> LayerFolding:
    """Every way to read the inputs, with every padded width and the PEs that keep up."""
    (fast,) = np.nonzero(inputs // simd <= cycles)
    rows, outputs = np.repeat(fast, len(widths)), np.tile(widths, len(fast))
    passes = cycles // (inputs // simd)[rows]
    table = _divisors(widths, pinned_pe)
    kept, pe = _least_divisors(outputs, ceil_div(outputs, passes), table, tries)
    rows, outputs, threshold_pe = rows[kept], outputs[kept], None
    if layer.activation_bits and kind == "lut":
        threshold_pe = pe
    elif layer.activation_bits and len(rows):
        # Thresholds finish one pass during the next: a stalled matrix unit is slow to restart.
        needed = ceil_div(pe, (inputs // simd)[rows])
        kept, threshold_pe = _least_divisors(pe, needed, _divisors(np.unique(pe)), tries)
        rows, outputs, pe = rows[kept], outputs[kept], pe[kept]
    counts: dict[str, Sizes] = {
        "inputs": inputs[rows],
        "outputs": outputs,
        "pe": pe,
        "simd": simd[rows],
        "threshold_pe": threshold_pe,
        "fifo_depth": np.zeros_like(rows),
    }
    output_bits = layer.activation_bits or accumulator_bits(kind, layer)
    return LayerFolding(layer, kind, output_bits=output_bits, **counts)


def _least_divisors(
    values: np.ndarray, needed: np.ndarray, table: tuple[np.ndarray, np.ndarray], tries: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's least few divisors from `needed` up, as rows of `values` and divisors."""
    dividends, divisors = table
    base = MAX_LANES + 2
    least = np.searchsorted(dividends * base + divisors, values * base + needed.clip(max=base - 1))
    rows, places = np.arange(len(values)).repeat(tries), (least[:, None] + range(tries)).ravel()
    found = np.append(dividends, [0] * tries)[places] == values[rows]
    return rows[found], divisors[places[found]]


def _with_memories(batch: LayerFolding, pinned: Memory | None) -> Iterator[LayerFolding]:
    memories = get_args(Memory)
    has_unit = batch.kind == "dsp" and batch.threshold_pe is not None
    threshold_memories = memories if has_unit else ["distributed"]
    for weights, thresholds in product([pinned] if pinned else memories, threshold_memories):
        useful = np.ones(np.size(batch.pe), bool)
        if weights == "block" and not pinned:
            useful &= batch.cycles > _LUT_ROM_DEPTH
        if weights == "distributed" and batch.kind == "lut" and not pinned:
            useful &= batch.cycles <= MAX_LUT_ROM_WORDS
        if thresholds == "block":
            deepest = batch.outputs // batch.output_lanes << batch.output_bits - 1
            useful &= deepest >= THRESHOLD_BLOCK_DEPTH
        if useful.any():
            yield replace(select(batch, useful), weight_memory=weights, threshold_memory=thresholds)
