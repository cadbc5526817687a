"""A network that can be built: its cost, and what training has shown of it so far."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from hwflow.data.dataset import TrainingData
from hwflow.hardware.design import Design
from hwflow.hardware.estimate import estimate_design
from hwflow.radiation.exhaustive import run_campaign
from hwflow.selection.spec import BIT_KEYS
from hwflow.selection.trial import Trial
from hwflow.training.integer import integer_network
from hwflow.training.spec import Candidate

DAMAGE_SAMPLES = 2_000


@dataclass(eq=False)
class Point:
    candidate: Candidate
    design: Design
    costs: dict[str, float]
    screening: dict[str, float] = field(default_factory=dict)  # its values after a short training
    trials: list[Trial] = field(default_factory=list)  # at full length, one for each seed
    damage: dict[str, float] = field(default_factory=dict)  # of the first of those, if measured

    @classmethod
    def of(cls, candidate: Candidate, design: Design, data: TrainingData) -> Self:
        shape, estimate = candidate.shape(data), estimate_design(design)
        costs = {
            "neurons": shape.neurons,
            "weights": shape.weights,
            **asdict(estimate.resources),
            "latency_cycles": estimate.latency_cycles,
            "fps": estimate.fps,
        }
        return cls(candidate, design, costs)

    @property
    def values(self) -> dict[str, float]:
        """Every objective, at full length."""
        return self.measure(self.trials) | self.damage

    def measure(self, trials: list[Trial]) -> dict[str, float]:
        """The costs, and the validation metrics as means over these trials."""
        metrics = [key for key, value in trials[0].validation.items() if np.isscalar(value)]
        means = {key: float(np.mean([each.validation[key] for each in trials])) for key in metrics}
        return self.costs | means

    def measure_damage(self, trial: Trial, data: TrainingData) -> dict[str, float]:
        """The `total_flip_rate` of every single upset in its design."""
        network = integer_network(data, trial.candidate, trial.state())
        x, y = data.validation.x[:DAMAGE_SAMPLES], data.validation.y[:DAMAGE_SAMPLES]
        return {"damage": run_campaign(network, self.design, x, y).total_flip_rate}


def describe(candidate: Candidate) -> dict[str, Any]:
    bits = {key: getattr(candidate, key) for key in BIT_KEYS}
    return {"hidden": list(candidate.hidden), "bits": bits, "loss": candidate.loss}
