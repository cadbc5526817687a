"""Compares the simulated RTL with a float scikit-learn MLP on five public tables.

Each table gets only its path, label and task. The peer has the same widths and splits, and
hwflow's own features, standardised.
"""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hwflow
from hwflow.data.dataset import Dataset
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow_board.metrics import evaluate

# Wine and shuttle have classes of a few rows, which would swamp Acc.
TABLES = {
    "winequality-red.csv": ("quality", "classification", "plain_accuracy"),
    "penguins.csv": ("species", "classification", "accuracy"),
    "shuttle.tst": (-1, "classification", "plain_accuracy"),
    "abalone.csv": (-1, "regression", "mae"),
    "Advertising.csv": ("Sales", "regression", "mae"),
}


def score_peer(dataset: Dataset, hidden: list[int], metric: str, **options: Any) -> float:
    train, test = dataset.training.train, dataset.test
    if metric == "mae":
        mlp = MLPRegressor(hidden_layer_sizes=hidden, max_iter=500, **options)
        mlp = TransformedTargetRegressor(mlp, transformer=StandardScaler())
    else:
        mlp = MLPClassifier(hidden, max_iter=500, **options)
    with warnings.catch_warnings(action="ignore"):  # of convergence, and of a one-column y
        peer = make_pipeline(StandardScaler(), mlp).fit(train.x, train.y)
    scores = peer.predict(test.x) if metric == "mae" else peer.predict_proba(test.x)
    return evaluate(scores, test.y)[metric]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(TABLES)}")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| Table | Metric | hwflow's RTL | scikit-learn | With early stopping | Mismatches |")
    print("|---" * 6 + "|")
    for name, (label, task, metric) in TABLES.items():
        keys = {"path": options.folder / name, "label": label, "task": task}
        runs, mismatches, samples = [], 0, 0
        for seed in range(options.seeds):
            with TemporaryDirectory() as folder:
                results = hwflow.compile({"seed": seed, "data": keys}, folder, quiet=True).results
            simulation, hidden = results["simulation"], results["network"]["hidden"]
            mismatches += simulation["mismatches"]
            samples += simulation["samples"]
            dataset = load_dataset(DataSpec(**keys), seed)
            peers = [
                score_peer(dataset, hidden, metric, random_state=seed, early_stopping=stops)
                for stops in (False, True)
            ]
            runs.append([simulation[metric], *peers])
        digits = 3 if metric == "mae" else 2
        means = " | ".join(
            f"{np.mean(values):.{digits}f} ({np.std(values):.{digits}f})"
            for values in np.transpose(runs)
        )
        print(f"| {name} | {metric} | {means} | {mismatches} in {samples:,} |", flush=True)


if __name__ == "__main__":
    main()
