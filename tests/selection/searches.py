"""Small data sets, and searches on them that take a moment."""

import numpy as np

from hwflow.basics.budget import Budget
from hwflow.basics.progress import silent
from hwflow.basics.store import Store
from hwflow.data.dataset import Split, TrainingData
from hwflow.selection.run import run_search
from hwflow.selection.spec import SearchSpec
from hwflow.training.spec import ModelSpec, TrainSpec, resolve


def _data(truth, outputs, seed=0):
    x = np.random.default_rng(seed).random((600, 6), np.float32)
    y = truth(x)
    return TrainingData(Split(x[:400], y[:400]), Split(x[400:], y[400:]), outputs, peak=1.0)


def classes(seed=0):
    """Which of the first three features is the largest."""
    return _data(lambda x: x[:, :3].argmax(axis=1), 3, seed)


def prices():
    """Two smooth targets, in the hundreds."""
    return _data(lambda x: 500.0 * np.stack([x[:, 0] * x[:, 1], x[:, 2]], 1).astype(float), 2)


def search(
    folder, data=None, *, hidden=(9, 9, 9), recipe="default", budget=None, target=None,
    progress=silent, bits=None, **keys,
):  # fmt: skip
    data = data or classes()
    model = ModelSpec(hidden=hidden, **bits or {})
    start, resolved = resolve(model, TrainSpec(recipe=recipe), data)
    spec = SearchSpec(**{"seeds": 2, "epochs": 3, **keys})
    budget = Budget(**budget or {})
    return run_search(spec, data, start, resolved, budget, Store(folder), progress, target, model)


def findings(section):
    """All but how much was trained this time."""
    return {key: value for key, value in section.items() if key != "trained"}


def stored(folder):
    return sorted(folder.glob("candidates/*/trial.json"))
