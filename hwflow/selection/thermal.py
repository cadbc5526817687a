"""Thermal trim-and-graft: walk from the starting widths, and select a step."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hwflow.basics.topology import spell
from hwflow.selection.moves import Move, choose_move, published_move
from hwflow.selection.space import Space
from hwflow.selection.spec import SearchSpec
from hwflow.selection.sweep import Sweep
from hwflow.selection.thermodynamics import form_factors, in_equilibrium
from hwflow.selection.trial import Job, Trial
from hwflow.training.spec import check_trainable
from hwflow_board.errors import InputError

DEFAULT_STEPS = 30
_METRIC_NAMES = {
    "robustness": "Rob",
    "accuracy": "Acc",
    "plain_accuracy": "plain accuracy",
    "rho": "rho",
}


@dataclass
class Step:
    number: int
    hidden: tuple[int, ...]
    objection: str | None = None  # why it cannot be built, and so not selected
    trials: list[Trial] = field(default_factory=list)  # one for each seed


def search_thermal(spec: SearchSpec, space: Space, sweep: Sweep) -> dict[str, Any]:
    metric = spec.metric or "robustness"
    _check(metric, space)
    steps = walk(spec, space, sweep)
    rows = [_describe(step, space) for step in steps if step.trials]
    winner, summary = select(rows, metric, spec)
    if spec.measures_direction and rows[0]["equilibrium"] and len(steps) > 1:
        summary.append("The temperatures overlap at step 0, so noise may have set the direction.")
    if dropped := [step for step in steps if step.objection]:
        summary.append(
            f"{len(dropped)} of {len(steps)} steps cannot be built. {dropped[0].objection}"
        )
    return {
        "selected": winner["hidden"],
        "summary": summary,
        "candidates": [
            {"step": step.number, **trial.record()} for step in steps for trial in step.trials
        ],
        "thermal": {
            "scheme": spec.scheme,
            "direction": spec.direction,
            "graft": spec.graft,
            "metric": metric,
            "selected_step": winner["step"],
            "in_equilibrium": winner["equilibrium"],
            "steps": rows,
            "dropped": [
                {"step": step.number, "hidden": list(step.hidden), "reason": step.objection}
                for step in dropped
            ],
        },
    }


def select(
    rows: list[dict[str, Any]], metric: str, spec: SearchSpec
) -> tuple[dict[str, Any], list[str]]:
    """The best step, and the sentences that say how it was chosen."""
    eligible = [row for row in rows if not row["dropped"]]
    balanced = [row for row in eligible if row["equilibrium"] and spec.equilibrium]
    winner = max(balanced or eligible, key=lambda row: row["mean"][metric])
    among = "in thermal equilibrium" if balanced else "of the walk"
    summary = [
        f"Selected {spell(winner['hidden'])} (step {winner['step']}): the best mean validation "
        f"{_METRIC_NAMES[metric]} among the steps {among} ({len(balanced or eligible)} of "
        f"{len(rows)})."
    ]
    if spec.equilibrium and not balanced:
        why = ": one seed gives the temperatures no spread" if spec.seeds == 1 else ""
        summary.append(f"No step is in thermal equilibrium{why}. The best of all steps was taken.")
    return winner, summary


def walk(spec: SearchSpec, space: Space, sweep: Sweep) -> list[Step]:
    """Every step, trained. Steps that need nothing from the one before train together."""
    steps = [Step(0, space.start.hidden)]
    last = DEFAULT_STEPS if spec.steps is None else spec.steps

    def train(waiting: list[Step], parent: Step | None = None) -> None:
        jobs = [
            Job(
                space.candidate(step.hidden, seed),
                space.recipe,
                parent=parent.trials[index] if parent and spec.graft else None,
            )
            for step in waiting
            for index, seed in enumerate(space.seeds(spec.seeds))
        ]
        numbers = dict.fromkeys((waiting[0].number, waiting[-1].number))
        trials = iter(sweep.train(jobs, f"step {' to '.join(map(str, numbers))}"))
        for step in waiting:
            step.trials = [next(trials) for _ in range(spec.seeds)]

    measured = spec.measures_direction
    turning = measured and spec.direction == "each-step"
    move = published_move(spec.scheme, len(space.start.hidden))
    if spec.steps and not turning:
        # Before any training, refuse a walk that no measured direction could complete.
        widest = Move(int(np.argmax(space.start.hidden)), move.receivers)
        if not measured or widest.room(space.start.hidden) < last:
            _require_room(move, steps[0], last)
    if measured or spec.graft:
        train(steps)
    while (step := steps[-1]).number < last:
        if turning or (measured and step.number == 0):
            move = choose_move(spec.scheme, np.mean([trial.beta for trial in step.trials], axis=0))
        times = min(spec.stride, last - step.number)
        if spec.steps:
            _require_room(move, step, step.number + times if turning else last)
        if not (times := min(times, move.room(step.hidden))):
            break
        hidden = move.apply(step.hidden, times)
        steps.append(Step(step.number + times, hidden, space.objection(hidden)))
        if turning or spec.graft:
            check_trainable(space.shape(hidden))
            train(steps[-1:], parent=step)
    if waiting := [step for step in steps if not step.trials and not step.objection]:
        train(waiting)
    return steps


def _check(metric: str, space: Space) -> None:
    if space.data.is_regression:
        raise InputError(
            "The thermal method selects by Acc and Rob, which a regression does not have.",
            'Set search.method = "equal-weights".',
        )
    if metric not in _METRIC_NAMES:
        raise InputError(
            f"The thermal method cannot select by {metric}.",
            f"Set search.metric to one of {', '.join(_METRIC_NAMES)}.",
        )
    if len(space.start.hidden) < 3:
        raise InputError(
            "The thermal method compares the temperatures of at least three hidden layers, "
            f"but model.hidden is {list(space.start.hidden)}.",
            'Give model.hidden three or more widths, or set search.method = "equal-weights".',
        )
    space.design(space.start)


def _require_room(move: Move, step: Step, last: int) -> None:
    reachable = step.number + move.room(step.hidden)
    if reachable < last:
        raise InputError(
            f"Hidden layer {move.donor + 1} of {spell(step.hidden)} loses two neurons a step, "
            f"so it would fall below one neuron at step {reachable + 1}.",
            f"Set search.steps to at most {reachable}, or widen that layer in model.hidden.",
        )


def _describe(step: Step, space: Space) -> dict[str, Any]:
    records = [trial.record() for trial in step.trials]
    columns = {key: [record[key] for record in records] for key in (*_METRIC_NAMES, "beta")}
    return {
        "step": step.number,
        "hidden": list(step.hidden),
        "weights": space.shape(step.hidden).weights,
        "form_factors": form_factors(step.hidden).tolist(),
        "mean": {key: np.mean(values, axis=0).tolist() for key, values in columns.items()},
        "sd": {key: np.std(values, axis=0).tolist() for key, values in columns.items()},
        "equilibrium": in_equilibrium(columns["beta"]),
        "dropped": step.objection,
    }
