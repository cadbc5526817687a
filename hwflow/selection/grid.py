"""The equal-weight grid: the shallowest, then narrowest, network that meets two thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hwflow.basics.topology import Family, spell
from hwflow.data.dataset import TrainingData
from hwflow.selection.space import Space
from hwflow.selection.spec import SearchSpec
from hwflow.selection.sweep import Sweep
from hwflow.selection.trial import Job, Trial
from hwflow_board.errors import InputError

_DEFAULT_SHARE_OF_GUESS = 0.1


@dataclass(frozen=True)
class Thresholds:
    """The method calls the training error bias, and the validation error variance."""

    metric: str
    max_bias: float
    max_variance: float

    @property
    def unit(self) -> str:
        return "" if self.metric == "mae" else "%"

    def error(self, metrics: Mapping[str, Any]) -> float:
        # Rounded, because 100 - 97.1 is above a threshold of 2.9 in binary.
        return metrics["mae"] if self.metric == "mae" else round(100 - metrics[self.metric], 9)

    def __call__(self, training: Mapping[str, Any], validation: Mapping[str, Any]) -> bool:
        """Whether both are met, which stops the training."""
        return self.error(training) <= self.max_bias and self.error(validation) <= self.max_variance


@dataclass
class Cell:
    width: int  # at the smallest depth
    depth: int
    hidden: tuple[int, ...] = ()  # empty if not even one neuron a layer fits the weights
    objection: str | None = None  # why it is not trained
    trials: list[Trial] = field(default_factory=list)  # one for each seed


def search_grid(spec: SearchSpec, space: Space, sweep: Sweep) -> dict[str, Any]:
    thresholds = thresholds_for(spec, space.data)
    family = Family(space.data.features, space.data.outputs)
    cells = _lay_out(spec, space, family)
    trainable = [cell for cell in cells if not cell.objection]
    if not trainable:
        raise InputError(
            f"No network of the grid can be built. {cells[0].objection}",
            "Lower search.widths or search.depths, or relax [budget] and [target].",
        )
    jobs = [
        Job(space.candidate(cell.hidden, seed), space.recipe, stop=thresholds)
        for cell in trainable
        for seed in space.seeds(spec.seeds)
    ]
    trials = iter(sweep.train(jobs, "grid"))
    for cell in trainable:
        cell.trials = [next(trials) for _ in range(spec.seeds)]

    rows = [_describe(cell, thresholds, family, space) for cell in cells]
    survivors = [row for row in rows if not row["reason"]]
    if not survivors:
        raise _no_survivor(rows, thresholds, space.recipe.epochs)
    winner, *others = survivors
    winner |= {"verdict": "selected", "reason": "The shallowest, then the narrowest, that passes."}
    for row in others:
        larger = "deeper" if row["depth"] > winner["depth"] else "no narrower"
        row |= {"verdict": "passed", "reason": f"Passes, but is {larger} than the selected one."}
    return {
        "selected": winner["hidden"],
        "summary": [
            f"Selected hidden widths {spell(winner['hidden'])}: the shallowest, then narrowest, "
            f"of the {len(survivors)} networks out of {len(rows)} that reach a training error of "
            f"{thresholds.max_bias:.4g}{thresholds.unit} and a validation error of "
            f"{thresholds.max_variance:.4g}{thresholds.unit} on every seed."
        ],
        "candidates": list(
            {
                trial.candidate: _record(trial, thresholds)
                for cell in cells
                for trial in cell.trials
            }.values()
        ),
        "grid": {
            "metric": thresholds.metric,
            "unit": thresholds.unit,
            "max_bias": thresholds.max_bias,
            "max_variance": thresholds.max_variance,
            "defaulted": [
                key for key in ("max_bias", "max_variance") if getattr(spec, key) is None
            ],
            "cells": rows,
        },
    }


def thresholds_for(spec: SearchSpec, data: TrainingData) -> Thresholds:
    metrics = ("mae",) if data.is_regression else ("accuracy", "plain_accuracy")
    metric = spec.metric or metrics[0]
    if metric not in metrics:
        raise InputError(
            f"The grid cannot take its errors from {metric} on this data.",
            f"Set search.metric to {' or '.join(metrics)}.",
        )
    default = _DEFAULT_SHARE_OF_GUESS * _error_of_guess(metric, data.train.y)
    return Thresholds(
        metric,
        default if spec.max_bias is None else spec.max_bias,
        default if spec.max_variance is None else spec.max_variance,
    )


def confirm(thresholds: Thresholds, trials: list[Trial]) -> str:
    """How the winner fares when neither the seed nor the epoch was chosen on validation data."""
    passed = sum(thresholds(trial.training, trial.validation) for trial in trials)
    error = np.mean([thresholds.error(trial.validation) for trial in trials])
    return (
        f"Trained to the epoch limit, it meets both thresholds on {passed} of {len(trials)} fresh "
        f"seeds, with a mean validation error of {error:.4g}{thresholds.unit}."
    )


def _error_of_guess(metric: str, truth: np.ndarray) -> float:
    """The training error of the best answer that ignores the input."""
    if metric == "mae":
        return float(np.abs(truth - np.median(truth, axis=0)).mean())
    counts = np.unique_counts(truth).counts
    return float(
        100 - 100 * (1 / len(counts) if metric == "accuracy" else counts.max() / len(truth))
    )


def _lay_out(spec: SearchSpec, space: Space, family: Family) -> list[Cell]:
    """The cells in the selection rule's order: by depth, then by width."""
    cells = [
        Cell(width, depth) for depth in sorted({*spec.depths}) for width in sorted({*spec.widths})
    ]
    for cell in cells:
        weights = family.weights([cell.width] * min(spec.depths))
        try:
            cell.hidden = (family.widest(weights, cell.depth),) * cell.depth
        except InputError as too_few:
            cell.objection = too_few.cause
        else:
            cell.objection = space.objection(cell.hidden)
    return cells


def _record(trial: Trial, thresholds: Thresholds) -> dict[str, Any]:
    return {
        **trial.record(),
        "bias": thresholds.error(trial.training),
        "variance": thresholds.error(trial.validation),
        "passed": thresholds(trial.training, trial.validation),
        "curve_epochs": [point["epoch"] for point in trial.curve],
        "bias_curve": [thresholds.error(point["training"]) for point in trial.curve],
        "variance_curve": [thresholds.error(point["validation"]) for point in trial.curve],
    }


def _describe(cell: Cell, thresholds: Thresholds, family: Family, space: Space) -> dict[str, Any]:
    """A cell's row. Its errors are those of its worst seed, since every seed must pass."""
    row: dict[str, Any] = {"width": cell.width, "depth": cell.depth, "hidden": list(cell.hidden)}
    if cell.hidden:
        row["degrees_of_freedom"] = family.weights(cell.hidden)
        row["weights"] = space.shape(cell.hidden).weights
    if cell.objection:
        return row | {"verdict": "not trained", "reason": cell.objection}
    records = [_record(trial, thresholds) for trial in cell.trials]
    misses = []
    for name, limit in (("bias", thresholds.max_bias), ("variance", thresholds.max_variance)):
        row[name] = float(np.max([record[name] for record in records]))
        if missed := sum(not record[name] <= limit for record in records):
            misses.append(
                f"{name.capitalize()} is above {limit:.4g}{thresholds.unit} "
                f"on {missed} of {len(records)} seeds."
            )
    return row | {"verdict": "dropped", "reason": " ".join(misses)}


def _no_survivor(rows: list[dict[str, Any]], thresholds: Thresholds, epochs: int) -> InputError:
    def excess(row: dict[str, Any]) -> float:
        return max(row["bias"] - thresholds.max_bias, row["variance"] - thresholds.max_variance)

    trained = [row for row in rows if "bias" in row]
    closest, unit = min(trained, key=excess), thresholds.unit
    if closest["bias"] > thresholds.max_bias:
        remedy = (
            "It underfits: raise search.widths, search.depths or search.epochs, "
            "or the bit widths in [model]."
        )
    else:
        remedy = "It fits the training data but does not generalise: add training data."
    if untrained := len(rows) - len(trained):
        remedy += f" {untrained} more could not be built: see [budget] and [target]."
    return InputError(
        f"No network of the grid meets search.max_bias = {thresholds.max_bias:.4g}{unit} and "
        f"search.max_variance = {thresholds.max_variance:.4g}{unit} by epoch {epochs}. "
        f"The closest, with hidden widths {spell(closest['hidden'])}, has a training error of "
        f"{closest['bias']:.4g}{unit} and a validation error of {closest['variance']:.4g}{unit} "
        "on its worst seed.",
        f"{remedy} Or raise the thresholds above those errors.",
    )
