"""A network in training, and what came of it, in NumPy alone."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from hwflow.data.dataset import TrainingData
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate

GAIN, BIAS, MEAN, VARIANCE = range(4)


@dataclass(frozen=True, eq=False)
class State:
    """One entry for each weight layer. A neuron is a column of both of its layer's arrays."""

    weights: tuple[np.ndarray, ...]  # float32 (inputs, outputs): latent, in [-1, 1]
    norms: tuple[np.ndarray, ...]  # float32 (4, outputs): GAIN, BIAS, MEAN and VARIANCE
    muted: tuple[int, ...] = ()  # features that the input quantiser holds at code 0

    @property
    def widths(self) -> tuple[int, ...]:
        return (len(self.weights[0]), *(weights.shape[1] for weights in self.weights))

    def save(self, path: Path) -> None:
        np.savez(path, np.array(self.muted, int), *self.weights, *self.norms, allow_pickle=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            muted, *arrays = stored.values()
        layers = len(arrays) // 2
        return cls(tuple(arrays[:layers]), tuple(arrays[layers:]), tuple(muted.tolist()))


@dataclass(frozen=True, eq=False)
class History:
    """A candidate's learning curve. Metrics are those of `hwflow_board.metrics.evaluate`."""

    candidate: Candidate
    curve: list[dict[str, Any]]  # each has `epoch`, `loss`, `training` and `validation`

    @property
    def epochs(self) -> int:
        return int(self.curve[-1]["epoch"])

    @property
    def training(self) -> dict[str, Any]:
        return dict(self.curve[-1]["training"])

    @property
    def validation(self) -> dict[str, Any]:
        return dict(self.curve[-1]["validation"])


@dataclass(frozen=True, eq=False)
class Outcome(History):
    state: State

    @property
    def variances(self) -> list[float]:
        """The population variance of each layer's latent weights, from input to output."""
        return [float(weights.var(dtype=np.float64)) for weights in self.state.weights]


def initial_state(data: TrainingData, candidate: Candidate, recipe: Recipe) -> State:
    weights, norms = [], []
    for layer, (inputs, outputs) in enumerate(pairwise(candidate.shape(data).widths)):
        rng = np.random.default_rng([candidate.seed, 1, layer])
        weights.append(rng.uniform(-1, 1, (outputs, inputs)).T.astype(np.float32, order="C"))
        norms.append(np.repeat(np.array([[1], [0], [0], [1]], np.float32), outputs, axis=1))
    if not recipe.pooled_scores:
        # These scores keep their statistics, which start them at about unit spread.
        norms[-1][VARIANCE] = len(weights[-1]) * (2.0 if data.is_regression else 0.1)
    return State(tuple(weights), tuple(norms))
