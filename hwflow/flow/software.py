"""The stages from data to a checked integer network."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hwflow.basics.budget import Budget
from hwflow.basics.digest import digest
from hwflow.basics.progress import Progress
from hwflow.data.dataset import Dataset
from hwflow.data.load import fingerprint, load_dataset
from hwflow.data.spec import DataSpec
from hwflow.flow.evidence import describe_network, save_network
from hwflow.flow.output import MODEL
from hwflow.flow.stages import Facts, Product, Stage, StageRunner
from hwflow.hardware.spec import TargetSpec
from hwflow.selection.pareto.choice import choose_point
from hwflow.selection.spec import SearchSpec
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate, ModelSpec

_DATA = Stage(
    "data", "Read the data", "data", ["hwflow.data"], ["pandas", "pyarrow", "scikit-learn"]
)
_SEARCH = Stage(
    "search",
    "Select the topology",
    "search",
    [
        "hwflow.selection",
        "hwflow.training",
        "hwflow.network",
        "hwflow.hardware",
        "hwflow.radiation",
        "hwflow.data",
    ],
    ["numba", "scipy"],
)
_TRAIN = Stage(
    "train",
    "Train with Brevitas",
    "train",
    ["hwflow.training", "hwflow.network", "hwflow.data"],
    ["torch", "brevitas", "qonnx", "numba"],
)


def read_data(runner: StageRunner, spec: DataSpec, seed: int, normalise: bool) -> Product:
    def work(folder: Path, progress: Progress) -> Facts:
        dataset = load_dataset(spec, seed, normalise)
        dataset.save(folder)
        return _describe(dataset) | {"source_sha256": source}

    source = fingerprint(spec)
    return runner.obtain(_DATA, [source, seed, normalise], work)


def adopt_data(
    runner: StageRunner, arrays: Any, spec: DataSpec, seed: int, normalise: bool
) -> Product:
    """Store data that is in memory, so that later stages see no difference."""
    from hwflow.data.arrays import dataset_from_arrays

    dataset = dataset_from_arrays(arrays, spec, seed, normalise)
    facts = _describe(dataset)

    def work(folder: Path, progress: Progress) -> Facts:
        dataset.save(folder)
        return facts

    return runner.obtain(_DATA, [facts, dataset.raw_test], work)


def _describe(dataset: Dataset) -> Facts:
    training = dataset.training
    return {
        "name": dataset.name,
        "task": "regression" if training.is_regression else "classification",
        "features": training.features,
        "train_samples": len(training.train),
        "validation_samples": len(training.validation),
        "test_samples": len(dataset.test),
        "classes": list(dataset.classes),
        "targets": list(dataset.targets),
        "noise": training.noise,
        "notes": list(dataset.notes),
        "training_sha256": training.digest,
        "sha256": digest(
            [training.digest, dataset.test, dataset.encoder.to_json(), dataset.classes]
        ),
    }


def select_topology(
    runner: StageRunner,
    data: Product,
    spec: SearchSpec,
    start: Candidate,
    recipe: Recipe,
    budget: Budget,
    target: TargetSpec,
    model: ModelSpec,
) -> Product:
    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.selection.run import run_search

        training = Dataset.load(data.folder).training
        return run_search(
            spec, training, start, recipe, budget, runner.store, progress, target, model=model
        )

    # Neither where the candidates are trained nor which point is built changes the study.
    method = spec.model_dump(mode="json", exclude={"workers", "scheduler", "point"})
    inputs = [data.facts["training_sha256"], method, start, recipe, budget, target, model]
    study = runner.obtain(_SEARCH, inputs, work)
    return Product(study.folder, choose_point(study.facts, spec.point))


def train(
    runner: StageRunner,
    data: Product,
    candidate: Candidate,
    recipe: Recipe,
    meanwhile: Callable[[], None],
) -> Product:
    """Training takes one core. If it has to run, `meanwhile` may start work for the others."""

    def work(folder: Path, progress: Progress) -> Facts:
        meanwhile()
        from hwflow.network.qonnx.reader import read_network
        from hwflow.training.single import train_model

        dataset = Dataset.load(data.folder)
        model = train_model(dataset.training, candidate, recipe, progress)
        model.export(folder / MODEL)
        network = read_network(folder / MODEL)
        training = {
            "seed": candidate.seed,
            "recipe": asdict(candidate.adapt(recipe)),
            "history": model.history,
            "brevitas_steps": model.brevitas_steps,
        }
        x, regression = dataset.test.x, dataset.training.is_regression
        facts = describe_network(network, dataset, x, model.scores(x), "Brevitas", regression)
        save_network(network, dataset, folder)
        return facts | {"training": training}

    return runner.obtain(_TRAIN, [data.facts["sha256"], candidate, recipe], work)
