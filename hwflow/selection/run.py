"""The search stage: one method's selection, its test on fresh seeds, and the evidence for both."""

import platform
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from typing import Any

from hwflow.basics.budget import Budget
from hwflow.basics.progress import Progress, silent
from hwflow.basics.store import Store
from hwflow.data.dataset import TrainingData
from hwflow.hardware.spec import TargetSpec
from hwflow.selection.comparison import compare, train_rivals, verdicts
from hwflow.selection.grid import confirm, search_grid, thresholds_for
from hwflow.selection.pareto.choice import selected_candidate
from hwflow.selection.pareto.search import search_pareto
from hwflow.selection.space import Space
from hwflow.selection.spec import SearchSpec
from hwflow.selection.sweep import OutOfTime, Sweep
from hwflow.selection.thermal import search_thermal
from hwflow.selection.workers import LocalWorkers, Workers, software
from hwflow.training.recipe import TRAINING_ROWS_SCORED, Recipe
from hwflow.training.spec import Candidate, ModelSpec

_FEWEST_COMPARISON_SEEDS = 3


def run_search(
    spec: SearchSpec,
    data: TrainingData,
    start: Candidate,
    recipe: Recipe,
    budget: Budget,
    store: Store,
    progress: Progress = silent,
    target: TargetSpec | None = None,
    model: ModelSpec | None = None,
) -> dict[str, Any]:
    """The `search` section of results.json. Its `selected` is the chosen hidden widths.

    The Pareto search keeps the bit widths that `model` sets, and chooses the others.
    """
    recipe = replace(recipe, epochs=spec.epochs or recipe.epochs)
    space = Space(data, start, recipe, budget, target or TargetSpec())
    with (
        open_workers(spec, data) as workers,
        (sweep := Sweep(data, store, workers, progress)).within(spec.seconds),
    ):
        if spec.method == "pareto":
            section = search_pareto(spec, model or ModelSpec(), space, sweep)
            # The rivals get the winner's bits and loss, so that only shapes are compared.
            twin = replace(selected_candidate(section, start), hidden=start.hidden)
            space = replace(space, start=twin)
        else:
            section = (search_thermal if spec.method == "thermal" else search_grid)(
                spec, space, sweep
            )
        try:
            _test_winner(section, spec, space, sweep)
        except OutOfTime:
            section["summary"].append("No time was left to test the selection on fresh seeds.")
    evidence = _evidence(spec, space)
    return {"method": spec.method, **section, "trained": sweep.trained, "evidence": evidence}


def _test_winner(section: dict[str, Any], spec: SearchSpec, space: Space, sweep: Sweep) -> None:
    fresh = spec.comparison_seeds or max(spec.seeds, _FEWEST_COMPARISON_SEEDS)
    rivals = train_rivals(section["selected"], space.seeds(fresh, spec.seeds), space, sweep)
    section["comparison"] = compare(rivals, space)
    if spec.method == "equal-weights":
        section["summary"].append(confirm(thresholds_for(spec, space.data), rivals["selected"]))
    section["summary"] += verdicts(section["comparison"])


@contextmanager
def open_workers(spec: SearchSpec, data: TrainingData) -> Iterator[Workers]:
    if spec.scheduler is None:
        yield LocalWorkers(data, spec.workers)
        return
    from hwflow.selection.cluster import ClusterWorkers  # Dask takes a second to import

    with closing(ClusterWorkers(data, spec.scheduler)) as workers:
        yield workers


def _evidence(spec: SearchSpec, space: Space) -> dict[str, Any]:
    """What it takes to repeat the search."""
    data, start = space.data, space.start
    return {
        "data_sha256": data.digest,
        "train_samples": len(data.train),
        "train_samples_scored": min(len(data.train), TRAINING_ROWS_SCORED),
        "validation_samples": len(data.validation),
        "features": data.features,
        "outputs": data.outputs,
        "bits": {
            "input": start.input_bits,
            "weight": start.weight_bits,
            "activation": start.activation_bits,
        },
        "recipe": asdict(start.adapt(space.recipe)),
        "seeds": list(space.seeds(spec.seeds)),
        "versions": software() | {"python": platform.python_version()},
    }
