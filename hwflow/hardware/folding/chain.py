"""Joins the layers' options into a graph, in which each path is a design.

Two neighbours meet only in the stream between them, so the ends of streams are the nodes. The
edges are, by turns, a layer's foldings and the converter and FIFOs that lead to the next layer.
"""

from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import pairwise

import numpy as np

from hwflow.basics.boards import Board, Resources
from hwflow.hardware import timing
from hwflow.hardware.cost import units
from hwflow.hardware.cost.model import layer_units, total_cost
from hwflow.hardware.design import LayerFolding
from hwflow.hardware.folding.options import select
from hwflow.hardware.folding.paths import Edges, cheapest_path
from hwflow.hardware.spec import MAX_LANES

# An end of a stream is four numbers: its values, bits and lanes, and 1 at a LUT layer.
_END_SIZES = (2**32, 64, MAX_LANES + 1, 2)


def choose_foldings(
    board: Board,
    options: Sequence[Sequence[LayerFolding]],
    cycles: int,
    limits: np.ndarray,
    latency_price: float,
    pinned: bool,
) -> tuple[tuple[LayerFolding, ...], bool] | None:
    """The cheapest foldings and whether they keep the limits; None if no options join up."""
    stages = [_Stage(board, batches, latency_price) for batches in options]
    first = stages[0].edges
    steps = [replace(first, prices=first.prices + _dma_prices(board, stages[0])[first.sources])]
    fifo_depths = []
    for before, after in pairwise(stages):
        links, depths = _links(board, before, after, cycles, pinned)
        steps += [links, after.edges]
        fifo_depths.append(depths)
    if (found := cheapest_path(steps, limits)) is None:
        return None
    path, fits = found
    layers = [stage.folding(edge) for stage, edge in zip(stages, path[::2], strict=True)]
    for index, (depths, link) in enumerate(zip(fifo_depths, path[1::2], strict=True)):
        sending, receiving = depths[:, link].tolist()
        layers[index] = replace(layers[index], output_fifo_depth=sending)
        layers[index + 1] = replace(layers[index + 1], fifo_depth=receiving)
    return tuple(layers), fits


class _Stage:
    """One layer's options in a row, as edges from its inlets to its outlets."""

    def __init__(self, board: Board, batches: Sequence[LayerFolding], latency_price: float) -> None:
        self._batches = batches
        self._starts = np.cumsum([0] + [np.size(batch.pe) for batch in batches])
        self.inlets, sources = _number(
            [(b.inputs, b.input_bits, b.simd, b.kind == "lut") for b in batches]
        )
        self.outlets, targets = _number(
            [(b.outputs, b.output_bits, b.output_lanes, b.kind == "lut") for b in batches]
        )
        costs = np.concatenate(
            [total_cost(board.family, layer_units(board.family, b).values()) for b in batches]
        )
        waits = np.concatenate([timing.drain_cycles(batch) for batch in batches])
        self.edges = Edges(sources, targets, costs, _price(board, costs) + latency_price * waits)

    def folding(self, edge: int) -> LayerFolding:
        batch = int(np.searchsorted(self._starts, edge, side="right")) - 1
        return select(self._batches[batch], edge - self._starts[batch])


def _links(
    board: Board, before: _Stage, after: _Stage, cycles: int, pinned: bool
) -> tuple[Edges, np.ndarray]:
    """The outlets and inlets that a converter can join, and the depths of the FIFOs round it."""
    outlet, inlet = np.nonzero(
        (before.outlets[:, :1] == after.inlets[:, 0])
        & (before.outlets[:, 1:2] == after.inlets[:, 1])
    )
    values, bits, lanes, from_luts = before.outlets[outlet].T
    _, _, simd, to_luts = after.inlets[inlet].T
    # A narrowing converter stalls the layer before it, which only a LUT layer takes in its stride.
    smooth = (simd % lanes == 0) | (from_luts == 1) & (lanes % simd == 0)
    # Pins may leave no smooth link. Then any other will do, at the price of a whole chip.
    usable = smooth | pinned & (timing.converter_cycles(values, lanes, simd) <= cycles)
    # A LUT layer's output buffer does the work of either FIFO.
    sending = np.where(smooth | from_luts, 0, timing.fifo_depth(values // lanes))
    receiving = np.where(from_luts & to_luts, 0, timing.fifo_depth(values // simd))
    depths = np.stack([sending, receiving])[:, usable]
    lanes, simd, bits = lanes[usable], simd[usable], bits[usable]
    between = (
        units.fifo(board.family, depths[0], lanes * bits),
        units.converter(lanes, simd, bits),
        units.fifo(board.family, depths[1], simd * bits),
    )
    costs = total_cost(board.family, between)
    prices = _price(board, costs) + ~smooth[usable]
    return Edges(outlet[usable], inlet[usable], costs, prices), depths


def _dma_prices(board: Board, first: _Stage) -> np.ndarray:
    """The input DMA is outside the core, but it shifts any other width through a common word."""
    values, bits, simd, _ = first.inlets.T
    beat_bits, bus_bits = timing.dma_widths(board.port_bits, values, simd, bits)
    word_bits = (beat_bits != bus_bits) * np.lcm(beat_bits, bus_bits)
    return _price(board, np.outer(word_bits, astuple(Resources(lut=1, ff=1))))


def _price(board: Board, costs: np.ndarray) -> np.ndarray:
    return costs @ (1 / np.array(astuple(board.capacity)))


def _number(ends: Sequence[tuple[int, int, int, bool]]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ends as rows, and each option's row."""
    keys = np.concatenate([np.ravel_multi_index(end, _END_SIZES) for end in ends])
    distinct, rows = np.unique(keys, return_inverse=True)
    return np.stack(np.unravel_index(distinct, _END_SIZES), axis=1), rows
