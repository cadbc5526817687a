"""Where stacks of candidates train. By default, on this machine's cores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Protocol

from hwflow.basics.digest import digest, source_digest
from hwflow.basics.progress import Progress, silent
from hwflow.data.dataset import TrainingData
from hwflow.training.blas import blas_threads
from hwflow.training.loop import CURVE_POINTS, Stop
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow.training.stack import train_stack
from hwflow.training.state import Outcome, State

CANDIDATES_PER_THREAD = 8  # enough to share the cost of a batch; little to lose in a crash


@dataclass(frozen=True, eq=False)
class Stack:
    """Candidates that train together. It names no file, so it can travel to another machine."""

    candidates: list[Candidate]
    recipe: Recipe
    stop: Stop | None
    initial: list[State | None]

    def train(
        self, data: TrainingData, threads: int | None, progress: Progress = silent
    ) -> list[Outcome]:
        return train_stack(
            data,
            self.candidates,
            self.recipe,
            stop=self.stop,
            curve_points=CURVE_POINTS if self.stop else 1,
            initial=self.initial,
            threads=threads,
            progress=progress,
        )


class Workers(Protocol):
    def stack_size(self, candidates: int) -> int:
        """The most candidates to put in one stack, when this many are waiting."""

    def train(
        self, stacks: Iterable[Stack], progress: Progress
    ) -> Iterator[tuple[int, list[Outcome]]]:
        """Each stack's position and outcomes, as it finishes. `progress` is within one stack."""


@dataclass(frozen=True)
class LocalWorkers:
    data: TrainingData
    threads: int | None  # None: the trainer's default

    def stack_size(self, candidates: int) -> int:
        return CANDIDATES_PER_THREAD * (self.threads or blas_threads())

    def train(
        self, stacks: Iterable[Stack], progress: Progress
    ) -> Iterator[tuple[int, list[Outcome]]]:
        for position, stack in enumerate(stacks):
            yield position, stack.train(self.data, self.threads, progress)


@cache
def software() -> dict[str, str]:
    """What decides a candidate's result."""
    libraries = {name: version(name) for name in ("hwflow", "numpy", "numba", "scipy")}
    sources = map(source_digest, ("hwflow.training", "hwflow.selection", "hwflow_board"))
    return libraries | {"source": digest([*sources])}
