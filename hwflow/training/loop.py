"""The one training loop. It drives a Brevitas model or a stack alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from hwflow.training.batches import Batches, BatchStream, Examples, row_chunks
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow.training.state import Outcome, State
from hwflow_board.metrics import evaluate

CURVE_POINTS = 50

Stop = Callable[[dict[str, Any], dict[str, Any]], bool]
"""Takes a candidate's training and validation metrics, and says whether it is done."""


class Learner(Protocol):
    """Networks that learn from the same batches. `members` are the ones still wanted."""

    def learn(self, batches: Batches, members: Sequence[int]) -> np.ndarray:
        """Take the steps, and return each member's loss, summed over them."""

    def outputs(self, levels: np.ndarray, members: Sequence[int]) -> np.ndarray:
        """(members, samples, outputs) for float32 input levels, without any disturbance."""

    def state(self, member: int) -> State: ...


def fit(
    learner: Learner,
    candidates: Sequence[Candidate],
    examples: Examples,
    recipe: Recipe,
    *,
    stop: Stop | None = None,
    curve_points: int = CURVE_POINTS,
    advance: Callable[[int, str], None],
) -> list[Outcome]:
    """Train candidates that share a seed. `advance` takes the network epochs done, and a note."""
    neurons = max(sum(candidate.hidden) for candidate in candidates) + examples.data.outputs
    stream = BatchStream(examples, recipe, candidates[0].seed, neurons)
    curves: list[list[dict[str, Any]]] = [[] for _ in candidates]
    outcomes: dict[int, Outcome] = {}
    members, note = list(range(len(candidates))), ""
    scored_epochs = set(np.ceil(np.linspace(0, recipe.epochs, curve_points + 1)))
    for epoch in range(1, recipe.epochs + 1):
        losses = np.zeros(len(members))
        for batches in stream.epoch():
            losses += learner.learn(batches, members) / stream.steps_per_epoch
            advance(0, note)
        epochs_done = len(members)
        if epoch in scored_epochs:
            for member, loss, training, validation in zip(
                members,
                losses.tolist(),
                _metrics(learner, members, examples, *examples.training),
                _metrics(learner, members, examples, *examples.validation),
                strict=True,
            ):
                curve, note = curves[member], _note(validation)
                curve.append(
                    {"epoch": epoch, "loss": loss, "training": training, "validation": validation}
                )
                if epoch == recipe.epochs or (stop and stop(training, validation)):
                    state = replace(learner.state(member), muted=examples.muted)
                    outcomes[member] = Outcome(candidates[member], curve, state)
                    epochs_done += recipe.epochs - epoch
            members = [member for member in members if member not in outcomes]
        advance(epochs_done, note)
        if not members:
            break
    return [outcomes[member] for member in range(len(candidates))]


def _metrics(
    learner: Learner, members: list[int], examples: Examples, codes: np.ndarray, truth: np.ndarray
) -> list[dict[str, Any]]:
    chunks = [
        learner.outputs(examples.levels(codes[rows]).astype(np.float32), members)
        for rows in row_chunks(codes)
    ]
    return [
        evaluate(outputs * examples.spread + examples.centre, truth)
        for outputs in np.concatenate(chunks, axis=1)
    ]


def _note(validation: dict[str, Any]) -> str:
    if "mae" in validation:
        return f"validation MAE {validation['mae']:.4g}"
    return f"validation Acc {validation['accuracy']:.2f}"
