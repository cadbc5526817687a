"""What makes one network better than another: the user's goal, and Pareto dominance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from hwflow.data.dataset import TrainingData
from hwflow.selection.spec import SearchSpec
from hwflow_board.errors import InputError

Values = Mapping[str, float]

_HIGHER_IS_BETTER = ("accuracy", "plain_accuracy", "robustness")
_COSTS = ("neurons", "lut", "dsp", "bram18", "latency_cycles", "damage")


@dataclass(frozen=True)
class Goal:
    """The best `metric` among the networks whose error is at most `max_error`."""

    quality: str  # accuracy or mae
    metric: str
    max_error: float
    objectives: tuple[str, ...]  # of the front; they begin with those two

    @classmethod
    def of(cls, spec: SearchSpec, data: TrainingData) -> Self:
        metrics: tuple[str, ...]
        if data.is_regression:
            metrics, floor, other = ("mae", *_COSTS), "max_mae", "min_accuracy"
            max_error = spec.max_mae
        else:
            metrics, floor, other = (*_HIGHER_IS_BETTER, *_COSTS), "min_accuracy", "max_mae"
            max_error = None if spec.min_accuracy is None else 100 - spec.min_accuracy
        metric = spec.metric or metrics[0]
        if metric not in metrics:
            raise InputError(
                f"The Pareto search cannot select by {metric} on this data.",
                f"Set search.metric to one of {', '.join(metrics)}.",
            )
        if getattr(spec, other) is not None:
            raise InputError(f"search.{other} does not suit this task.", f"Use search.{floor}.")
        if metric in _COSTS and max_error is None:
            raise InputError(
                f"A network that learns nothing is the best by {metric} alone.",
                f"Set search.{floor} as well.",
            )
        objectives = dict.fromkeys((metrics[0], metric, *spec.objectives))
        known = tuple(name for name in objectives if name in metrics)
        return cls(metrics[0], metric, inf if max_error is None else max_error, known)

    def error(self, values: Values) -> float:
        return values["mae"] if self.quality == "mae" else 100 - values["accuracy"]

    def rank(self, values: Values, error: float | None = None) -> tuple[float, ...]:
        """Sorts the best first. `error` overrides the measured one, for the floor alone."""
        shortfall = (self.error(values) if error is None else error) - self.max_error
        return (
            max(shortfall, 0),
            *(loss(values, name) for name in (self.metric, *self.objectives)),
        )

    def front(self, points: Sequence[Values]) -> list[bool]:
        """For each point, whether no other is as good on every objective and better on one."""
        losses = np.array([[loss(point, name) for name in self.objectives] for point in points])
        return [
            not ((losses <= row).all(axis=1) & (losses < row).any(axis=1)).any() for row in losses
        ]


def loss(values: Values, objective: str) -> float:
    """The objective's value, signed so that less is better."""
    value = values.get(objective, inf)
    return -value if objective in _HIGHER_IS_BETTER else value
