"""Chooses one folding for each layer, by dynamic programming along the chain of streams.

Two neighbours meet only in the stream between them: its padded width, bits and lanes.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import pairwise

import numpy as np

from hwflow.basics.boards import Board
from hwflow.hardware import timing
from hwflow.hardware.cost import units
from hwflow.hardware.cost.model import layer_units, unit_cost
from hwflow.hardware.design import LayerFolding
from hwflow.hardware.options import select
from hwflow.hardware.spec import MAX_LANES

# An end of a stream is four numbers: its values, bits and lanes, and 1 at a LUT layer.
_END_SIZES = (2**32, 64, MAX_LANES + 1, 2)


class _Stage:
    """One layer's options in a row, with their costs and the streams at their two ends."""

    def __init__(self, family: str, batches: Sequence[LayerFolding]) -> None:
        self._batches = batches
        self._starts = np.cumsum([0] + [np.size(batch.pe) for batch in batches])
        self.costs = np.concatenate(
            [sum(unit_cost(family, u) for u in layer_units(family, b).values()) for b in batches]
        )
        self.drain_cycles = np.concatenate([timing.drain_cycles(batch) for batch in batches])
        self.inlets, self.inlet = _number(
            [(b.inputs, b.input_bits, b.simd, b.kind == "lut") for b in batches]
        )
        self.outlets, self.outlet = _number(
            [(b.outputs, b.output_bits, b.output_lanes, b.kind == "lut") for b in batches]
        )

    def folding(self, option: int) -> LayerFolding:
        batch = int(np.searchsorted(self._starts, option, side="right")) - 1
        return select(self._batches[batch], option - self._starts[batch])


@dataclass(frozen=True)
class _Links:
    """The pairs of an outlet and the next layer's inlet that a converter can join."""

    outlet: np.ndarray
    inlet: np.ndarray
    fifo_depth: np.ndarray
    costs: np.ndarray


class Chain:
    """Every layer's options, costed once so that they can be weighed at many prices."""

    def __init__(
        self, board: Board, options: Sequence[Sequence[LayerFolding]], cycles: int
    ) -> None:
        self._stages = [_Stage(board.family, batches) for batches in options]
        self._links = [_link(board.family, *pair, cycles) for pair in pairwise(self._stages)]
        self._chip_share = 1 / np.array(astuple(board.capacity))
        # The input DMA is outside the core, but it grows with a stream that does not suit its bus.
        values, bits, simd, _ = self._stages[0].inlets.T
        beat_bits, bus_bits = timing.dma_widths(board.port_bits, values, simd, bits)
        dma = units.converter(np.lcm(beat_bits, bus_bits), bus_bits, 1)
        self._dma_share = unit_cost(board.family, dma) @ self._chip_share

    def cheapest(
        self, surcharges: np.ndarray, latency_price: float, limits: np.ndarray
    ) -> tuple[tuple[LayerFolding, ...], np.ndarray] | None:
        """The foldings of least price, and their resources; None if no layers join up.

        A resource's price is its share of the chip times that layer's row of `surcharges`.
        An option that breaks a limit all by itself is a last resort.
        """
        prices = surcharges * self._chip_share
        last_resort = 1_000 * surcharges.max()
        totals = [
            stage.costs @ price
            + latency_price * stage.drain_cycles
            + last_resort * (stage.costs > limits).any(axis=1)
            for stage, price in zip(self._stages, prices, strict=True)
        ]
        totals[0] += self._dma_share[self._stages[0].inlet]
        through = []
        for index, links in enumerate(self._links):
            before, after = self._stages[index : index + 2]
            leaving = _least(before.outlet, totals[index], len(before.outlets))
            through.append(leaving[links.outlet] + links.costs @ prices[index])
            totals[index + 1] += _least(links.inlet, through[-1], len(after.inlets))[after.inlet]
        if np.isinf(totals[-1].min()):
            return None

        option = int(totals[-1].argmin())
        foldings, used = [self._stages[-1].folding(option)], self._stages[-1].costs[option]
        for index, links in reversed(list(enumerate(self._links))):
            before, after = self._stages[index : index + 2]
            link = _best(through[index], links.inlet == after.inlet[option])
            option = _best(totals[index], before.outlet == links.outlet[link])
            foldings[0] = replace(foldings[0], fifo_depth=int(links.fifo_depth[link]))
            foldings.insert(0, before.folding(option))
            used = used + links.costs[link] + before.costs[option]
        return tuple(foldings), used


def _link(family: str, before: _Stage, after: _Stage, cycles: int) -> _Links:
    outlet, inlet = np.nonzero((before.outlets[:, None, :2] == after.inlets[:, :2]).all(axis=2))
    values, bits, lanes, from_luts = before.outlets[outlet].T
    _, _, simd, to_luts = after.inlets[inlet].T
    # A narrowing converter stalls the layer before it, which only a LUT layer takes in its stride.
    usable = (simd % lanes == 0) | (from_luts == 1) & (lanes % simd == 0)
    if not usable.any():  # pinned foldings may leave no such pair
        usable = timing.converter_cycles(values, lanes, simd) <= cycles
    depth = np.where(from_luts & to_luts, 0, timing.fifo_depth(values // simd))[usable]
    lanes, simd, bits = lanes[usable], simd[usable], bits[usable]
    between = units.converter(lanes, simd, bits), units.fifo(family, depth, simd * bits)
    return _Links(outlet[usable], inlet[usable], depth, sum(unit_cost(family, u) for u in between))


def _number(ends: Sequence[tuple[int, int, int, bool]]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ends as rows, and each option's row."""
    keys = np.concatenate([np.ravel_multi_index(end, _END_SIZES) for end in ends])
    distinct, rows = np.unique(keys, return_inverse=True)
    return np.stack(np.unravel_index(distinct, _END_SIZES), axis=1), rows


def _least(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    least = np.full(count, np.inf)
    np.minimum.at(least, groups, values)
    return least


def _best(values: np.ndarray, allowed: np.ndarray) -> int:
    return int(np.where(allowed, values, np.inf).argmin())
