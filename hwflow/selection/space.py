"""What a search works with: the data, the starting network, the recipe and the user's limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.basics.topology import spell
from hwflow.data.dataset import TrainingData
from hwflow.hardware.design import Design
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.training.recipe import Recipe
from hwflow.training.spec import MAX_WEIGHTS, Candidate
from hwflow_board.errors import InputError


@dataclass(frozen=True)
class Space:
    data: TrainingData
    start: Candidate
    recipe: Recipe
    budget: Budget
    target: TargetSpec = field(default_factory=TargetSpec)

    def candidate(self, hidden: Sequence[int], seed: int) -> Candidate:
        return replace(self.start, hidden=tuple(hidden), seed=seed)

    def seeds(self, count: int, after: int = 0) -> range:
        return range(self.start.seed + after, self.start.seed + after + count)

    def shape(self, hidden: Sequence[int]) -> NetworkShape:
        return self.candidate(hidden, self.start.seed).shape(self.data)

    def design(self, candidate: Candidate) -> Design:
        """Its folding. Refuses a candidate that could not be trained or built."""
        shape = candidate.shape(self.data)
        self.budget.enforce(shape)
        if shape.weights > MAX_WEIGHTS:
            raise InputError(
                f"The network {spell(shape.widths)} has {shape.weights:,} weights, "
                f"and hwflow trains at most {MAX_WEIGHTS:,}.",
                "Use fewer or narrower hidden layers.",
            )
        return plan_design(shape, self.target, self.budget)

    def objection(self, hidden: Sequence[int]) -> str | None:
        """Why these widths could not be built, if they could not."""
        try:
            self.design(self.candidate(hidden, self.start.seed))
        except InputError as refusal:
            return refusal.cause
        return None
