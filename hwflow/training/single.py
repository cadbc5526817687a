"""Trains the network that will be built, with Brevitas."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hwflow.basics.progress import Progress, silent
from hwflow.data.dataset import TrainingData
from hwflow.training.autograd import AutogradLearner
from hwflow.training.batches import Batches, Examples
from hwflow.training.blas import one_blas_thread
from hwflow.training.brevitas_mlp import BrevitasMlp
from hwflow.training.export import export_module, module_scores
from hwflow.training.loop import Learner, fit
from hwflow.training.quantisers import Quantisers, muted_features
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow.training.state import Outcome, State, initial_state

_BREVITAS_SHARE = 0.1
_FEWEST_BREVITAS_STEPS = 600
_STEPS_WORTH_COMPILING = 1_000


@dataclass(frozen=True, eq=False)
class TrainedModel:
    module: BrevitasMlp
    outcome: Outcome
    brevitas_steps: int  # the last ones; the stack's kernels took any before them

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.outcome.curve

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Brevitas' own scores. A regression's are in the units of its targets."""
        with _one_thread():
            return module_scores(self.module, features)

    def export(self, path: Path) -> None:
        """Write QONNX whose input is a row of `Split.x`."""
        export_module(self.module, self.outcome.state.widths[0], path)


def train_model(
    data: TrainingData, candidate: Candidate, recipe: Recipe, progress: Progress = silent
) -> TrainedModel:
    done = 0

    def advance(epochs: int, note: str) -> None:
        nonlocal done
        if epochs:
            done += epochs
            progress(done, recipe.epochs, note)

    muted = muted_features(data, candidate, recipe)
    examples = Examples(data, Quantisers.of(candidate).inputs, muted)
    learner = _Relay(examples, candidate, recipe)
    with _one_thread():
        [outcome] = fit(learner, [candidate], examples, recipe, advance=advance)
    assert learner.module, "Brevitas always takes the last steps"
    return TrainedModel(learner.module.eval(), outcome, learner.brevitas_steps)


class _Relay:
    """The stack's kernels take the first steps of a long run, and Brevitas takes the rest."""

    def __init__(self, examples: Examples, candidate: Candidate, recipe: Recipe) -> None:
        self._examples, self._candidate, self._recipe = examples, candidate, recipe
        self.module: BrevitasMlp | None = None
        self.brevitas_steps = 0
        steps = recipe.epochs * (len(examples.codes) // recipe.batch_size)
        self._handover = steps - max(steps * _BREVITAS_SHARE, _FEWEST_BREVITAS_STEPS)
        state = initial_state(examples.data, candidate, recipe)
        if recipe.brevitas_only or self._handover < _STEPS_WORTH_COMPILING:
            self._learner = self._brevitas(state)
        else:
            from hwflow.training.fused import FusedLearner

            self._learner = FusedLearner([candidate], [state], recipe)

    def learn(self, batches: Batches, members: Sequence[int]) -> np.ndarray:
        steps = len(batches.inputs)
        if self.module is None and batches.steps_before + steps > self._handover:
            self._learner = self._brevitas(self._learner.state(0))
        self.brevitas_steps += 0 if self.module is None else steps
        return self._learner.learn(batches, members)

    def outputs(self, levels: np.ndarray, members: Sequence[int]) -> np.ndarray:
        return self._learner.outputs(levels, members)

    def state(self, member: int) -> State:
        return self._learner.state(member)

    def _brevitas(self, state: State) -> Learner:
        state, quantisers = (
            replace(state, muted=self._examples.muted),
            Quantisers.of(self._candidate),
        )
        self.module = BrevitasMlp(self._examples.data, quantisers, state, self._recipe)
        return AutogradLearner(self.module, self._candidate.adapt(self._recipe))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Layers this small gain little from more, and the result would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_blas_thread():
            yield
    finally:
        torch.set_num_threads(threads)
