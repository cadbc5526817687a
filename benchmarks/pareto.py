"""The Pareto search against random search over the same space, at equal CPU time.

Random search draws from the search's own sampler, trains each draw to full length, and takes the
best. Each side's pick is then trained on fresh seeds; all figures are from validation data.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwflow.basics.budget import Budget
from hwflow.basics.store import Store
from hwflow.data.dataset import Split
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.hardware.spec import TargetSpec
from hwflow.selection.pareto.choice import name_point, selected_candidate
from hwflow.selection.pareto.explorer import Explorer
from hwflow.selection.pareto.goal import Goal
from hwflow.selection.pareto.point import Point, describe
from hwflow.selection.pareto.proposals import Choices
from hwflow.selection.pareto.search import search_pareto
from hwflow.selection.space import Space
from hwflow.selection.spec import SearchSpec
from hwflow.selection.sweep import Sweep
from hwflow.selection.trial import Job
from hwflow.selection.workers import LocalWorkers
from hwflow.training.spec import Candidate, ModelSpec, TrainSpec, resolve

FRESH_SEEDS = range(1_000, 1_003)
DRAWS_PER_STACK = 4
SPEC = SearchSpec(method="pareto", candidates=32, finalists=8, seeds=2, objectives=("lut",))


def random_search(space: Space, sweep: Sweep, cpu_seconds: float) -> tuple[Point, int]:
    """Its pick and its number of draws. It may finish the stack in which its time runs out."""
    choices, rng = Choices.of(SPEC, ModelSpec(), space), np.random.default_rng(space.start.seed)
    explorer = Explorer(space, choices, Goal.of(SPEC, space.data), sweep)
    end, points = time.process_time() + cpu_seconds, []
    while time.process_time() < end:
        drawn = explorer.propose(DRAWS_PER_STACK, lambda: choices.sample(rng))
        explorer.finish(drawn, 1, "random search")
        points += drawn
    return max(points, key=lambda point: point.values["accuracy"]), len(points)


def fresh_accuracy(pick: Candidate, space: Space, sweep: Sweep) -> float:
    jobs = [Job(replace(pick, seed=seed), space.recipe) for seed in FRESH_SEEDS]
    return float(np.mean([trial.validation["accuracy"] for trial in sweep.train(jobs, "")]))


def contest(space: Space, folder: Path) -> str:
    def sweep(name: str) -> Sweep:
        return Sweep(space.data, Store(folder / name), LocalWorkers(space.data, 1))

    start = time.process_time()
    section = search_pareto(SPEC, ModelSpec(), space, sweep("search"))
    middle = time.process_time()
    point, draws = random_search(space, sweep("random"), middle - start)
    end = time.process_time()
    ours = selected_candidate(section, space.start)
    cells = [
        space.start.seed,
        name_point(section["pareto"]["networks"][0]),
        f"{fresh_accuracy(ours, space, sweep('fresh')):.2f}",
        f"{middle - start:.0f}",
        f"{name_point(describe(point.candidate))}, of {draws}",
        f"{fresh_accuracy(point.candidate, space, sweep('fresh')):.2f}",
        f"{end - middle:.0f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("--rows", type=int, default=10_000, help="training rows to use")
    parser.add_argument("--epochs", type=int, default=24)
    parser.add_argument("--lut", type=int, default=3_000)
    parser.add_argument("--fps", type=float, default=500_000.0)
    options = parser.parse_args()
    data = load_dataset(DataSpec(name="mnist", path=options.mnist), 0).training
    data = replace(data, train=Split(data.train.x[: options.rows], data.train.y[: options.rows]))
    budget, target = Budget(neurons=192, lut=options.lut, dsp=0), TargetSpec(fps=options.fps)
    print(
        "| Seed | Search's pick | Acc | CPU s | Random's pick | Acc | CPU s |\n" + "|---" * 7 + "|"
    )
    for seed in (0, 100, 200):
        start, recipe = resolve(ModelSpec(), TrainSpec(epochs=options.epochs), data, seed)
        with tempfile.TemporaryDirectory() as folder:
            print(contest(Space(data, start, recipe, budget, target), Path(folder)), flush=True)


if __name__ == "__main__":
    main()
