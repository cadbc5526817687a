"""Repeats the five walks of Cormenier et al., and tests their gains on fresh seeds.

Writes study.json, which thermal_curves.py draws, and the MNIST walk's networks to the output
folder. Finished candidates are stored, so it resumes.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwflow.basics.budget import Budget
from hwflow.basics.store import Store
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.selection.comparison import compare, train_rivals
from hwflow.selection.moves import published_move
from hwflow.selection.space import Space
from hwflow.selection.spec import Scheme, SearchSpec
from hwflow.selection.sweep import Sweep
from hwflow.selection.thermal import search_thermal, walk
from hwflow.selection.workers import LocalWorkers
from hwflow.training.integer import integer_network
from hwflow.training.spec import ModelSpec, TrainSpec, resolve


@dataclass(frozen=True)
class Study:
    name: str  # as in the published curves
    title: str
    data: Any
    scheme: Scheme
    seeds: int
    fresh_seeds: int = 0
    retested: tuple[int, ...] = ()  # the steps at which the paper finds a gain


STUDIES = (
    Study("mnist_hot2cold", "MNIST", "mnist", "hot-to-cold", 5, 10, (8,)),
    Study("oddeven_hot2cold", "Odd/even", "mnist-odd-even", "hot-to-cold", 3, 5, (16, 28)),
    Study("fashion_hot2cold", "Fashion-MNIST", "fashion-mnist", "hot-to-cold", 3, 5, (5,)),
    Study("mnist_cold2hot", "MNIST, cold to hot", "mnist", "cold-to-hot", 3),
    Study("mnist_in2out", "MNIST, middle to outer", "mnist", "middle-to-outer", 3),
)


def prepare(study: Study, options: argparse.Namespace) -> tuple[SearchSpec, Space, Sweep]:
    folder = options.fashion if study.data == "fashion-mnist" else options.mnist
    data = load_dataset(DataSpec(name=study.data, path=folder, noise=0.1), 0).training
    start, recipe = resolve(ModelSpec(), TrainSpec(recipe="paper", epochs=options.epochs), data)
    spec = SearchSpec(
        seeds=study.seeds,
        steps=options.steps,
        stride=options.stride,
        scheme=study.scheme,
        direction="published",
    )
    return (
        spec,
        Space(data, start, recipe, Budget()),
        Sweep(data, Store(), LocalWorkers(data, None)),
    )


def run_study(study: Study, options: argparse.Namespace) -> dict[str, Any]:
    """The walk; then the paper's steps against the start and a uniform net of equal weights."""
    spec, space, sweep = prepare(study, options)
    section: dict[str, Any] = {
        "title": study.title,
        "tests": [],
        **search_thermal(spec, space, sweep),
    }
    for step in study.retested:
        hidden = published_move(study.scheme, 3).apply(space.start.hidden, step)
        rivals = train_rivals(hidden, space.seeds(study.fresh_seeds, study.seeds), space, sweep)
        section["tests"].append({"step": step, **compare(rivals, space)})
    return section


def save_networks(spec: SearchSpec, space: Space, sweep: Sweep, folder: Path) -> None:
    """Each integer network of a walk, and its record, for other studies."""
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    for step in walk(spec, space, sweep):
        for trial in step.trials:
            name = f"step{step.number}-seed{trial.candidate.seed}.npz"
            integer_network(space.data, trial.candidate, trial.state()).save(folder / name)
            records.append({"file": name, "step": step.number, **trial.record()})
    (folder / "index.json").write_text(json.dumps(records, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("--fashion", type=Path, help="likewise")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--steps", type=int, default=28)
    parser.add_argument("--stride", type=int, default=4)
    parser.add_argument("--output", type=Path, default=Path("runs/thermal-study"))
    options = parser.parse_args()
    save_networks(*prepare(STUDIES[0], options), options.output / "networks")
    sections = {study.name: run_study(study, options) for study in STUDIES}
    (options.output / "study.json").write_text(json.dumps(sections))


if __name__ == "__main__":
    main()
