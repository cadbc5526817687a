"""Trains the network that will be built, with Brevitas."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hwflow.basics.progress import Progress, silent
from hwflow.data.dataset import TrainingData
from hwflow.training.autograd import AutogradLearner
from hwflow.training.batches import Examples, row_chunks
from hwflow.training.brevitas_mlp import BrevitasMlp
from hwflow.training.export import export_module
from hwflow.training.loop import fit
from hwflow.training.quantisers import Quantisers
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow.training.state import Outcome, initial_state


@dataclass(frozen=True, eq=False)
class TrainedModel:
    module: BrevitasMlp
    outcome: Outcome

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.outcome.curve

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Brevitas' own scores. A regression's are in the units of its targets."""
        with torch.no_grad(), _one_thread():
            chunks = [
                self.module(torch.from_numpy(features[rows].astype(np.float32, order="C")))
                for rows in row_chunks(features)
            ]
        return torch.cat(chunks).numpy()

    def export(self, path: Path) -> None:
        """Write QONNX whose input is a row of `Split.x`."""
        export_module(self.module, self.outcome.state.widths[0], path)


def train_model(
    data: TrainingData, candidate: Candidate, recipe: Recipe, progress: Progress = silent
) -> TrainedModel:
    quantisers, done = Quantisers.of(candidate), 0

    def advance(epochs: int, note: str) -> None:
        nonlocal done
        if epochs:
            done += epochs
            progress(done, recipe.epochs, note)

    with _one_thread():
        module = BrevitasMlp(data, quantisers, initial_state(data, candidate, recipe), recipe)
        learner, examples = AutogradLearner(module, recipe), Examples(data, quantisers.inputs)
        [outcome] = fit(learner, [candidate], examples, recipe, advance=advance)
    return TrainedModel(module.eval(), outcome)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Layers this small gain little from more, and the result would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
