"""The stage that takes a model from elsewhere to a checked integer network."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hwflow.basics.progress import Progress
from hwflow.data.dataset import Dataset
from hwflow.flow.evidence import describe_network, save_network
from hwflow.flow.output import MODEL
from hwflow.flow.stages import Facts, Product, Stage, StageRunner
from hwflow.network.agreement import check_agreement
from hwflow.training.spec import ModelSpec
from hwflow_board.errors import CheckError

STIMULI = "stimuli.npy"
_IMPORT = Stage(
    "import", "Read the QONNX model", "train", ["hwflow.network", "hwflow.data"], ["qonnx"]
)
_GENERATED_SAMPLES = 2_000


def import_module(
    runner: StageRunner,
    data: Product | None,
    spec: ModelSpec,
    seed: int,
    regression: bool,
    module: Any,
) -> Product:
    from hwflow.training.export import export_module

    with TemporaryDirectory() as folder:
        path = Path(folder, MODEL)
        export_module(module, data.facts["features"] if data else None, path)
        spec = spec.model_copy(update={"qonnx": path})
        return import_model(runner, data, spec, seed, regression, module)


def import_model(
    runner: StageRunner,
    data: Product | None,
    spec: ModelSpec,
    seed: int,
    regression: bool,
    module: Any = None,
) -> Product:
    """`module` is the Brevitas module that the file was exported from, if that is known."""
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
            model.check_data(training.train.x, training.outputs, regression)
        else:
            if regression:
                model.check_regression()
            features = generate_features(model.network, _GENERATED_SAMPLES, seed)
            np.save(folder / STIMULI, features)
        outputs = model.network.shape.widths[-1]
        # A lone output without data may be a regression's, so its value must agree too.
        by_value = regression or (dataset is None and outputs == 1)
        if module is not None:
            _check_export(module, path, features, spec.input_scale, by_value)
        facts = describe_network(
            model.network, dataset, features, model.reference_scores(features), "qonnx", by_value
        )
        model.save(folder / MODEL)
        save_network(model.network, dataset, folder)
        facts["network"] |= {"notes": list(model.notes), "source_sha256": source}
        if regression and dataset is None:
            facts["network"]["targets"] = [f"y{index}" for index in range(outputs)]
        return facts

    source = model_digest(path)
    inputs = [source, settings, data.facts["sha256"] if data else seed, regression, module is None]
    return runner.obtain(_IMPORT, inputs, work)


def _check_export(
    module: Any, path: Path, features: np.ndarray, input_scale: float, by_value: bool
) -> None:
    """Brevitas exports some quantisers wrongly, and says nothing."""
    from hwflow.network.qonnx.reader import execute_file
    from hwflow.training.export import module_scores

    exported = execute_file(path, features, input_scale)
    scores = module_scores(module, features.astype(float) * input_scale)
    try:
        check_agreement(exported, scores, regression=by_value)
    except CheckError as error:
        raise CheckError(
            "The QONNX that Brevitas exports does not predict what the module does.",
            "Replace any ternary or 1-bit unsigned quantiser with an integer or binary one.",
        ) from error
