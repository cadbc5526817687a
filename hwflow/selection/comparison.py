"""Tests the winner against the starting shape and against a uniform one of equal weights.

The seeds that chose the winner flatter it, so all three shapes train again on fresh, shared ones.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from hwflow.basics.statistics import CONFIDENCE, paired_difference
from hwflow.basics.topology import Family, spell
from hwflow.selection.space import Space
from hwflow.selection.sweep import Sweep
from hwflow.selection.trial import Job, Trial

_METRICS = {  # name, format, and the sign of an improvement
    "robustness": ("Rob", "+.4f", 1),
    "accuracy": ("Acc", "+.2f", 1),
    "mae": ("MAE", "+.3g", -1),
}
_BASELINES = {"start": "the starting shape", "uniform": "the uniform network of equal weights"}

Rivals = dict[str, list[Trial]]
"""The trials of "selected", "start" and "uniform", with the same seed at each position."""


def uniform_twin(hidden: Sequence[int], space: Space) -> tuple[int, ...]:
    """Equal layers, as many as the start has, with the nearest number of weights."""
    family = Family(space.data.features, space.data.outputs, "mlp-no-bias")
    depth = len(space.start.hidden or hidden)
    return (family.nearest(family.weights(hidden), depth),) * depth


def train_rivals(selected: Sequence[int], seeds: range, space: Space, sweep: Sweep) -> Rivals:
    shapes = {
        "selected": selected,
        "start": space.start.hidden,
        "uniform": uniform_twin(selected, space),
    }
    jobs = [
        Job(space.candidate(hidden, seed), space.recipe)
        for hidden in shapes.values()
        for seed in seeds
    ]
    trials = iter(sweep.train(jobs, "comparison on fresh seeds"))
    return {role: [next(trials) for _ in seeds] for role in shapes}


def compare(rivals: Rivals, space: Space) -> dict[str, Any]:
    metrics = [metric for metric in _METRICS if metric in rivals["selected"][0].validation]
    shapes: dict[str, dict[str, Any]] = {}
    for role, trials in rivals.items():
        hidden = trials[0].candidate.hidden
        values = {metric: [trial.validation[metric] for trial in trials] for metric in metrics}
        shapes[role] = {
            "hidden": list(hidden),
            "weights": space.shape(hidden).weights,
            "buildable": not space.objection(hidden),
            "values": values,
            "mean": {metric: float(np.mean(values[metric])) for metric in metrics},
        }
    selected = shapes["selected"]
    for role in _BASELINES:
        if shapes[role]["hidden"] != selected["hidden"]:
            shapes[role]["gain"] = {
                metric: _gain(metric, selected["values"][metric], shapes[role]["values"][metric])
                for metric in metrics
            }
    seeds = [trial.candidate.seed for trial in rivals["selected"]]
    return {"seeds": seeds, "confidence": CONFIDENCE, **shapes}


def verdicts(comparison: dict[str, Any]) -> list[str]:
    """The comparison in plain sentences."""
    sentences, titles = [], _BASELINES
    if "gain" not in comparison["start"]:
        sentences.append("The search kept the starting shape, so there is no gain.")
    if comparison["start"]["hidden"] == comparison["uniform"]["hidden"]:
        titles = {"start": "the starting shape, which is also the uniform one of equal weights"}
    for role, title in titles.items():
        baseline = comparison[role]
        if "gain" not in baseline:
            continue
        findings = []
        for metric, gain in baseline["gain"].items():
            name, form, _ = _METRICS[metric]
            findings.append(
                f"{name} {gain['mean']:{form}} ({gain['low']:{form}} to {gain['high']:{form}}), "
                f"{gain['verdict']}"
            )
        limits = "" if baseline["buildable"] else " (beyond [budget] or [target])"
        sentences.append(
            f"Against {title}, {spell(baseline['hidden']) or 'linear'}{limits}, on "
            f"{len(comparison['seeds'])} fresh seeds, with {CONFIDENCE:.0%} intervals: "
            f"{'; '.join(findings)}."
        )
    return sentences


def _gain(metric: str, selected: list[float], baseline: list[float]) -> dict[str, Any]:
    difference = paired_difference(selected, baseline)
    direction = "better" if difference.mean * _METRICS[metric][2] > 0 else "worse"
    return asdict(difference) | {
        "verdict": "within noise" if difference.within_noise else direction
    }
