"""A training to do, and what is stored of it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from hwflow.data.dataset import TrainingData
from hwflow.selection.graft import graft
from hwflow.selection.thermodynamics import inverse_temperatures, spectral_radius
from hwflow.training.loop import Stop
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow.training.state import History, Outcome, State, initial_state

_RECORD, _STATE = "trial.json", "state.npz"


@dataclass(frozen=True, eq=False)
class Trial(History):
    folder: Path  # its entry in the store
    variances: list[float]

    @staticmethod
    def save(outcome: Outcome, folder: Path) -> None:
        stored = {"curve": outcome.curve, "variances": outcome.variances}
        (folder / _RECORD).write_text(json.dumps(stored))
        outcome.state.save(folder / _STATE)

    @classmethod
    def load(cls, candidate: Candidate, folder: Path) -> Self:
        return cls(candidate, folder=folder, **json.loads((folder / _RECORD).read_bytes()))

    @property
    def beta(self) -> np.ndarray:
        return inverse_temperatures(self.candidate.hidden, self.variances[1:-1])

    def state(self) -> State:
        return State.load(self.folder / _STATE)

    def record(self) -> dict[str, Any]:
        """Its entry among the candidates of results.json. The metrics are the validation set's."""
        return {
            "hidden": list(self.candidate.hidden),
            "seed": self.candidate.seed,
            "epochs": self.epochs,
            **self.validation,
            "beta": self.beta.tolist(),
            "rho": spectral_radius(self.candidate.hidden, self.beta),
        }


@dataclass(frozen=True)
class Job:
    candidate: Candidate
    recipe: Recipe
    stop: Stop | None = None  # a frozen dataclass, so that it can be hashed
    parent: Trial | None = None  # whose weights it inherits

    @property
    def key(self) -> list[object]:
        parent = self.parent and self.parent.folder.name
        return [self.candidate, self.recipe, self.stop, parent]

    def initial(self, data: TrainingData) -> State | None:
        if not self.parent:
            return None
        rng = np.random.default_rng([self.candidate.seed, *self.candidate.hidden])
        return graft(self.parent.state(), initial_state(data, self.candidate, self.recipe), rng)
