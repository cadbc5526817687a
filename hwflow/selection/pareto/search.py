"""The Pareto search from start to end, within its time limit."""

from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from hwflow.selection.pareto.baselines import Baselines, find_baselines
from hwflow.selection.pareto.choice import name_point
from hwflow.selection.pareto.explorer import Explorer
from hwflow.selection.pareto.goal import Goal
from hwflow.selection.pareto.point import DAMAGE_SAMPLES, Point, describe
from hwflow.selection.pareto.proposals import Choices
from hwflow.selection.space import Space
from hwflow.selection.spec import SearchSpec
from hwflow.selection.sweep import OutOfTime, Sweep
from hwflow.training.spec import ModelSpec
from hwflow_board.errors import InputError

_ROUNDS = 4
_EXPLORING, _RACING = 0.7, 0.15  # shares of the time limit; the comparison has the rest


def search_pareto(spec: SearchSpec, model: ModelSpec, space: Space, sweep: Sweep) -> dict[str, Any]:
    explorer = Explorer(space, Choices.of(spec, model, space), Goal.of(spec, space.data), sweep)
    baselines, complete = Baselines(), False
    with suppress(OutOfTime), sweep.within(_EXPLORING * spec.seconds):
        rng = np.random.default_rng(space.start.seed)
        explorer.screen(_first_points(spec, explorer, rng), "screening")
        baselines = find_baselines(spec, explorer)
        known = [*baselines.picks.values(), *explorer.allowed(baselines.visited)]
        explorer.screen(known, "screening the published methods' shapes")
        _explore(spec, explorer, baselines, rng)
        complete = True
    if explorer.ranked():
        with suppress(OutOfTime), sweep.within(_RACING * spec.seconds):
            # A lucky seed must not win: the leader gets more seeds, until a leader has them all.
            while len((leader := explorer.ranked()[0]).trials) < spec.seeds:
                explorer.finish([leader], spec.seeds, "more seeds for the leader")
    elif explorer.screened:
        explorer.settle_for_screening()
    else:
        raise OutOfTime
    winner = explorer.ranked()[0]
    if explorer.goal.error(winner.values) > explorer.goal.max_error:
        raise _floor_missed(winner, explorer.goal)
    return _describe(explorer, baselines, complete and len(winner.trials) == spec.seeds)


def _first_points(spec: SearchSpec, explorer: Explorer, rng: np.random.Generator) -> list[Point]:
    choices = explorer.choices
    points = explorer.propose(_share(spec.candidates, 0), lambda: choices.sample(rng))
    if not points:
        smallest = min(explorer.refusals, key=lambda at: at.shape(explorer.space.data).weights)
        refusal = explorer.refusals[smallest]
        raise InputError(
            f"No network that the search tried can be built. {refusal.cause}", refusal.remedy
        )
    uniform = [] if choices.shapes else map(choices.uniform, choices.depths)
    return [*filter(None, map(explorer.fit, uniform)), *points]


def _explore(
    spec: SearchSpec, explorer: Explorer, baselines: Baselines, rng: np.random.Generator
) -> None:
    for turn in range(_ROUNDS):
        note = f"round {turn + 1} of {_ROUNDS}"
        if turn:
            explorer.screen(
                explorer.breed(_share(spec.candidates, turn), rng), f"{note}, screening"
            )
        waiting = (point for point in explorer.leaders(turn) if not point.trials)
        finalists = [*islice(waiting, _share(spec.finalists, turn)), *baselines.picks.values()]
        explorer.finish(finalists, 1, f"{note}, full length")


def _share(total: int, turn: int) -> int:
    """One round's part of a total."""
    return len(range(turn, total, _ROUNDS))


def _floor_missed(best: Point, goal: Goal) -> InputError:
    key, name = ("max_mae", "MAE") if goal.quality == "mae" else ("min_accuracy", "Acc")
    return InputError(
        f"No network reaches search.{key}. The best, {name_point(describe(best.candidate))}, has a "
        f"validation {name} of {best.values[goal.quality]:.4g}.",
        f"Relax search.{key} or [budget], or allow more bits, epochs or search.minutes.",
    )


def _describe(explorer: Explorer, baselines: Baselines, complete: bool) -> dict[str, Any]:
    goal, ranked = explorer.goal, explorer.ranked()
    on_front = goal.front([point.values for point in ranked])
    front = [point for point, best in zip(ranked, on_front, strict=True) if best]
    rows = [
        {
            "point": front.index(point) if point in front else None,
            **describe(point.candidate),
            "seeds": len(point.trials),
            **point.values,
            "baselines": [name for name, pick in baselines.picks.items() if pick is point],
        }
        for point in dict.fromkeys([*front, *ranked, *explorer.finished])
    ]
    epochs = ranked[0].trials[0].epochs
    summary = [
        f"Selected {name_point(rows[0])}: the best by {goal.metric}"
        f"{'' if np.isinf(goal.max_error) else ' that is accurate enough'}, of "
        f"{len(explorer.screened)} networks screened and {len(rows)} trained for {epochs} epochs. "
        f"The front has {len(front)} points; search.point builds any of them."
    ]
    if not complete:
        summary.append("The time limit ended the search early. A higher search.minutes resumes it.")
    return {
        "selected": rows[0]["hidden"],
        "selected_bits": rows[0]["bits"],
        "selected_loss": rows[0]["loss"],
        "summary": summary,
        "candidates": [trial.record() | describe(trial.candidate) for trial in explorer.trials],
        "pareto": {
            "metric": goal.metric,
            "objectives": list(goal.objectives),
            "neuron_limit": explorer.choices.neurons,
            "bit_choices": {key: list(bits) for key, bits in explorer.choices.bits.items()},
            "screening_epochs": explorer.short_recipe.epochs,
            "epochs": epochs,
            "screened": len(explorer.screened),
            "refused": len(explorer.refusals),
            "damage_samples": min(DAMAGE_SAMPLES, len(explorer.space.data.validation)),
            "complete": complete,
            "point": 0,
            "networks": rows,
            "absent_baselines": baselines.absent,
        },
    }
