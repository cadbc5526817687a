"""Carries trained weights over to other widths."""

from dataclasses import replace

import numpy as np

from hwflow.training.state import State


def graft(trained: State, fresh: State, rng: np.random.Generator) -> State:
    """`fresh`'s widths with `trained`'s neurons, cut at random where a layer shrinks.

    Where a layer grows, the new neurons and their connections are `fresh`'s.
    """
    kept = [
        np.sort(rng.choice(old, min(old, new), replace=False))
        for old, new in zip(trained.widths, fresh.widths, strict=True)
    ]
    weights = tuple(array.copy() for array in fresh.weights)
    norms = tuple(array.copy() for array in fresh.norms)
    for layer in range(len(weights)):
        rows, columns = kept[layer], kept[layer + 1]
        weights[layer][: len(rows), : len(columns)] = trained.weights[layer][np.ix_(rows, columns)]
        norms[layer][:, : len(columns)] = trained.norms[layer][:, columns]
    return replace(trained, weights=weights, norms=norms)
