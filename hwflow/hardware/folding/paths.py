"""The cheapest path through a layered graph that keeps within limits on several resources.

Dynamic programming gives each node the least price, and the least of many blends of the
resources, that can still lead to the end. A beam search then walks forward on those bounds. It
is exact while no limit binds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

_BEAM = 128
_SLACK = 1e-3  # so that a limit of zero can divide
_BLENDS = np.array([(lut, 0, *rest) for lut, *rest in product((0, 1, 3), repeat=3)], float)
_BLENDS[0, 1] = 1  # flip-flops seldom run out, so they stand alone, in place of the empty blend
_BLENDS = np.unique(_BLENDS / _BLENDS.sum(axis=1, keepdims=True), axis=0)


@dataclass(frozen=True)
class Edges:
    """One step of the graph. Its targets are numbered as the next step's sources."""

    sources: np.ndarray
    targets: np.ndarray
    resources: np.ndarray  # (edges, 4)
    prices: np.ndarray


def cheapest_path(steps: Sequence[Edges], limits: np.ndarray) -> tuple[list[int], bool] | None:
    """An edge of each step, and whether they fit; if not, they overshoot least.

    None if no path crosses the graph.
    """
    # Most often no limit binds, and the price alone finds the path.
    for blends, beam in ((_BLENDS[:0], 1), (_BLENDS, _BEAM)):
        if (path := _search(steps, (blends / (limits + _SLACK)).T, beam)) is None:
            return None
        used = sum(step.resources[edge] for step, edge in zip(steps, path, strict=True))
        if (used <= limits + _SLACK).all():
            return path, True
    assert path is not None
    return path, False


def _search(steps: Sequence[Edges], shares: np.ndarray, beam: int) -> list[int] | None:
    # Column 0 is the price. The others are shares of a limit, so above 1 a path cannot fit.
    lengths = [np.column_stack([step.prices, step.resources @ shares]) for step in steps]
    nodes = 1 + max(int(ends.max(initial=0)) for s in steps for ends in (s.sources, s.targets))
    to_go = [np.zeros((nodes, lengths[0].shape[1]))]
    for step, length in zip(steps[:0:-1], lengths[:0:-1], strict=True):
        to_go.insert(0, _least_by_node(step.sources, length + to_go[0][step.targets], nodes))

    edges = np.arange(len(steps[0].sources))
    parents, walked, trail = np.zeros_like(edges), to_go[-1][:1], []
    for index, step in enumerate(steps):
        if index:
            ends = steps[index - 1].targets[edges]
            parents, edges = divmod(
                np.flatnonzero(ends[:, None] == step.sources), len(step.sources)
            )
        walked = walked[parents] + lengths[index][edges]
        bounds = walked + to_go[index][step.targets[edges]]
        strain = bounds[:, 1:].max(axis=1, initial=0)
        price = np.where(strain <= 1, bounds[:, 0], np.inf)
        # The cheapest may yet run out of something, so the least strained go on as well.
        kept = np.union1d(_lowest(price, beam), _lowest(strain, beam))
        if not len(kept):
            return None
        edges, walked = edges[kept], walked[kept]
        trail.append((parents[kept], edges))

    place, path = (price if np.isfinite(price).any() else strain)[kept].argmin(), []
    for parents, edges in reversed(trail):
        path.append(int(edges[place]))
        place = parents[place]
    return path[::-1]


def _least_by_node(owners: np.ndarray, rows: np.ndarray, nodes: int) -> np.ndarray:
    order = np.argsort(owners)
    present, starts = np.unique(owners[order], return_index=True)
    least = np.full((nodes, rows.shape[1]), np.inf)
    least[present] = np.minimum.reduceat(rows[order], starts)
    return least


def _lowest(scores: np.ndarray, count: int) -> np.ndarray:
    lowest = np.argsort(scores, kind="stable")[:count]
    return lowest[np.isfinite(scores[lowest])]
