"""What a search works with: the data, the starting network, the recipe and the user's limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.data.dataset import TrainingData
from hwflow.hardware.design import Design
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate, check_trainable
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
        check_trainable(shape)
        return plan_design(shape, self.target, self.budget)

    def objection(self, hidden: Sequence[int]) -> str | None:
        """Why these widths could not be built, if they could not."""
        try:
            self.design(self.candidate(hidden, self.start.seed))
        except InputError as refusal:
            return refusal.cause
        return None
