"""Inputs for a model that comes with no data."""

import numpy as np

from hwflow.network.integer import IntegerNetwork

UNREACHABLE = 1e25  # the edges of codes that no feature gives lie beyond this


def generate_features(network: IntegerNetwork, samples: int, seed: int = 0) -> np.ndarray:
    """Seeded rows, from nearly blank to dense. The first two are the lowest and highest inputs.

    Independent uniform features would all give much the same sums, and leave most levels untried.
    """
    rng = np.random.default_rng(seed)
    width = network.shape.widths[0]
    tables = [_level_centres(edges) for edges in network.quantiser.edges]
    places = rng.random((samples, width))
    blank = rng.random((samples, width)) > rng.random((samples, 1))
    places[:2], blank[:2] = np.array([[0.0], [1.0]])[:samples], False
    features = np.empty((samples, width), np.float32)
    for column in range(width):
        centres = tables[column % len(tables)]
        chosen = np.minimum(places[:, column] * len(centres), len(centres) - 1).astype(int)
        features[:, column] = centres[np.where(blank[:, column], np.abs(centres).argmin(), chosen)]
    return features


def _level_centres(edges: np.ndarray) -> np.ndarray:
    edges = np.unique(edges[np.abs(edges) < UNREACHABLE]).astype(float)
    if len(edges) == 0:
        return np.zeros(1)
    if len(edges) == 1:
        half = abs(edges[0]) if abs(edges[0]) > 1e-6 else 1.0
    else:
        half = np.ptp(edges) / (len(edges) - 1) / 2
    centres = np.concatenate([[edges[0] - half], (edges[:-1] + edges[1:]) / 2, [edges[-1] + half]])
    # An edge may be one float past a tie; the centres of whole levels should stay whole.
    return np.where(np.abs(centres - np.rint(centres)) < 1e-4 * half, np.rint(centres), centres)
