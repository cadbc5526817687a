"""The stack on a CPU: each network in turn takes a chunk of steps, while it is in the cache.

No arithmetic spans two networks, so each result is the same, to the bit, in any company.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from hwflow.training import kernels
from hwflow.training.batches import Batches
from hwflow.training.quantisers import Grid, Quantisers
from hwflow.training.recipe import (
    ADAM_BETAS,
    ADAM_EPSILON,
    HUBER_WIDTH,
    NORM_EPSILON,
    NORM_MOMENTUM,
    TRUE_SCORE,
    Recipe,
)
from hwflow.training.spec import Candidate
from hwflow.training.state import State


class FusedLearner:
    def __init__(
        self, candidates: Sequence[Candidate], states: Sequence[State], recipe: Recipe
    ) -> None:
        self._networks = [
            _flatten(state, Quantisers.of(candidate), recipe)
            for candidate, state in zip(candidates, states, strict=True)
        ]
        self._settings = [_settings(each.adapt(recipe)) for each in candidates]

    def learn(self, batches: Batches, members: Sequence[int]) -> np.ndarray:
        return np.array([loss for loss, _ in self._run(batches, members, learning=True)])

    def outputs(self, levels: np.ndarray, members: Sequence[int]) -> np.ndarray:
        batches = Batches.undisturbed(levels, max(net.neuron_starts[-1] for net in self._networks))
        return np.array([scores.T for _, scores in self._run(batches, members, learning=False)])

    def state(self, member: int) -> State:
        net = self._networks[member]
        table = np.hstack([net.affine[0].reshape(-1, 2), net.statistics])
        norms = [table[start:end].T.copy() for start, end in pairwise(net.neuron_starts)]
        if self._settings[member].pooled_scores:
            norms[-1][:] = norms[-1][:, :1]
        weights = [
            flat.reshape(norm.shape[1], -1).T.copy()
            for flat, norm in zip(
                np.split(net.weights[0], net.weight_starts[1:-1]), norms, strict=True
            )
        ]
        return State(tuple(weights), tuple(norms))

    def _run(
        self, batches: Batches, members: Sequence[int], *, learning: bool
    ) -> Iterator[tuple[float, np.ndarray]]:
        wanted = any(self._networks[member].takes_pairs for member in members)
        pairs = kernels.pair_samples(batches.inputs) if wanted else batches.inputs
        for member in members:
            net, settings = self._networks[member], self._settings[member]
            yield kernels.run(net, settings, batches, pairs, learning)


def _settings(recipe: Recipe) -> kernels.Settings:
    return kernels.Settings(
        kernels.LOSSES.index(recipe.loss),
        HUBER_WIDTH,
        TRUE_SCORE,
        recipe.pooled_scores,
        1.0 - recipe.dropout,
        NORM_MOMENTUM,
        NORM_EPSILON,
        float(recipe.weight_rate),
        float(recipe.norm_rate),
        float(recipe.weight_decay),
        float(recipe.weight_penalty),
        *ADAM_BETAS,
        ADAM_EPSILON,
    )


def _flatten(state: State, quantisers: Quantisers, recipe: Recipe) -> kernels.Network:
    latent = np.concatenate([weights.T.ravel() for weights in state.weights], dtype=np.float32)
    norms = np.hstack(state.norms, dtype=np.float32).T
    weights = np.zeros((4, latent.size), np.float32)
    weights[0], weights[3] = latent, quantisers.weights.levels(latent)
    affine = np.zeros((4, 2 * len(norms)), np.float32)
    affine[0] = norms[:, :2].ravel()
    largest_first_sum = state.widths[0] * quantisers.inputs.top * quantisers.weights.top
    return kernels.Network(
        np.cumsum([0, *(weights.size for weights in state.weights)]),
        np.cumsum([0, *state.widths[1:]]),
        np.array([quantisers.feeding(layer).step for layer in range(len(state.weights))]),
        quantisers.noise_spreads(state.widths, recipe),
        weights,
        affine,
        norms[:, 2:].copy(),
        _top(quantisers.weights),
        _top(quantisers.activations),
        quantisers.activations.step,
        largest_first_sum <= kernels.PAIRED_SUM_LIMIT,
    )


def _top(grid: Grid) -> int:
    return 0 if grid.bipolar else grid.top
