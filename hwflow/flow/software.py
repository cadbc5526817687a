"""The stages from data to a checked integer network."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hwflow.basics.budget import Budget
from hwflow.basics.digest import digest
from hwflow.basics.progress import Progress
from hwflow.data.dataset import Dataset
from hwflow.data.load import fingerprint, load_dataset
from hwflow.data.spec import DataSpec
from hwflow.flow.evidence import describe_scores
from hwflow.flow.output import ENCODER, MODEL, NETWORK
from hwflow.flow.stages import Facts, Product, Stage, StageRunner
from hwflow.hardware.spec import TargetSpec
from hwflow.network.agreement import check_agreement
from hwflow.network.integer import IntegerNetwork
from hwflow.selection.pareto.choice import choose_point
from hwflow.selection.spec import SearchSpec
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate, ModelSpec
from hwflow_board.features import FeatureEncoder

STIMULI = "stimuli.npy"

_DATA = Stage("data", "Read the data", "data", ["hwflow.data"], ["pandas", "scikit-learn"])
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
    ],
    ["numpy"],
)
_TRAIN = Stage(
    "train",
    "Train with Brevitas",
    "train",
    ["hwflow.training", "hwflow.network"],
    ["torch", "brevitas", "qonnx"],
)
_IMPORT = Stage("import", "Read the QONNX model", "train", ["hwflow.network"], ["qonnx"])
_GENERATED_SAMPLES = 2_000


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


def train(runner: StageRunner, data: Product, candidate: Candidate, recipe: Recipe) -> Product:
    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.network.qonnx.reader import read_network
        from hwflow.training.single import train_model

        dataset = Dataset.load(data.folder)
        model = train_model(dataset.training, candidate, recipe, progress)
        model.export(folder / MODEL)
        network = read_network(folder / MODEL)
        training = {
            "seed": candidate.seed,
            "recipe": asdict(recipe),
            "history": model.history,
            "brevitas_steps": model.brevitas_steps,
        }
        facts = _check(network, dataset, dataset.test.x, model.scores(dataset.test.x), "Brevitas")
        _save(network, dataset, folder)
        return facts | {"training": training}

    return runner.obtain(_TRAIN, [data.facts["sha256"], candidate, recipe], work)


def import_module(
    runner: StageRunner, data: Product | None, spec: ModelSpec, seed: int, module: Any
) -> Product:
    from hwflow.training.export import export_module

    with TemporaryDirectory() as folder:
        path = Path(folder, MODEL)
        export_module(module, data.facts["features"] if data else None, path)
        return import_model(runner, data, spec.model_copy(update={"qonnx": path}), seed)


def import_model(runner: StageRunner, data: Product | None, spec: ModelSpec, seed: int) -> Product:
    from hwflow.network.qonnx.source import model_digest

    path = spec.qonnx
    assert path
    settings: dict[str, Any] = spec.model_dump(include={"input_scale", "input_bits", "input_range"})

    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.network.qonnx.reader import read_model
        from hwflow.network.stimuli import generate_features

        dataset = Dataset.load(data.folder) if data else None
        calibration = dataset.training.train.x if dataset else None
        model = read_model(path, calibration=calibration, **settings)
        if dataset:
            training, features = dataset.training, dataset.test.x
            model.check_data(training.train.x, training.outputs, training.is_regression)
        else:
            features = generate_features(model.network, _GENERATED_SAMPLES, seed)
            np.save(folder / STIMULI, features)
        facts = _check(model.network, dataset, features, model.reference_scores(features), "qonnx")
        model.save(folder / MODEL)
        _save(model.network, dataset, folder)
        facts["network"] |= {"notes": list(model.notes), "source_sha256": source}
        return facts

    source = model_digest(path)
    inputs = [source, settings, data.facts["sha256"] if data else seed]
    return runner.obtain(_IMPORT, inputs, work)


def load_encoder(folder: Path) -> FeatureEncoder:
    return FeatureEncoder.from_json(json.loads((folder / ENCODER).read_bytes()))


def _save(network: IntegerNetwork, dataset: Dataset | None, folder: Path) -> None:
    encoder = dataset.encoder if dataset else FeatureEncoder.plain(network.shape.widths[0])
    (folder / ENCODER).write_text(json.dumps(encoder.to_json()))
    network.save(folder / NETWORK)


def _check(
    network: IntegerNetwork,
    dataset: Dataset | None,
    features: np.ndarray,
    reference_scores: np.ndarray,
    reference: str,
) -> Facts:
    """The results' sections on a network, once it agrees with the model that it was read from."""
    scores, shape = network.scores(features), network.shape
    regression = dataset.training.is_regression if dataset else scores.shape[1] == 1
    agreement = check_agreement(
        scores, reference_scores, reference=reference, regression=regression
    )
    sections: Facts = {
        "network": {
            "hidden": shape.hidden,
            "neurons": shape.neurons,
            "weights": shape.weights,
            "layers": [asdict(layer) for layer in shape.layers],
            "notes": [],
            "sha256": network.digest,
        },
        "agreement": agreement,
    }
    return sections | ({"test": describe_scores(scores, dataset.test.y)} if dataset else {})
