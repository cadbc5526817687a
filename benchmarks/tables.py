"""Compares the simulated RTL with a float scikit-learn MLP on five public tables.

Each table gets only its path, label and task. The peer has the same widths and splits, and every
advantage: hwflow's own features, standardised, and the better of two ways to stop.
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
from hwflow.data.dataset import Split, TrainingData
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


def fit_peer(data: TrainingData, hidden: list[int], metric: str, seed: int) -> Any:
    """With early stopping or without, whichever does better on the validation split."""
    peers = []
    for early_stopping in (False, True):
        options = {"max_iter": 500, "early_stopping": early_stopping, "random_state": seed}
        if data.is_regression:
            mlp = TransformedTargetRegressor(
                MLPRegressor(hidden_layer_sizes=hidden, **options), transformer=StandardScaler()
            )
        elif early_stopping and np.bincount(data.train.y).min() < 2:
            continue  # scikit-learn cannot hold out part of such a class
        else:
            mlp = MLPClassifier(hidden, **options)
        with warnings.catch_warnings(action="ignore"):  # of convergence, and of a one-column y
            peers.append(make_pipeline(StandardScaler(), mlp).fit(data.train.x, data.train.y))
    best = min if data.is_regression else max
    return best(peers, key=lambda peer: score_peer(peer, data.validation, metric))


def score_peer(peer: Any, split: Split, metric: str) -> float:
    scores = peer.predict(split.x) if metric == "mae" else peer.predict_proba(split.x)
    return evaluate(scores, split.y)[metric]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(TABLES)}")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| Table | Metric | hwflow's RTL | scikit-learn | Mismatches |\n|---|---|---|---|---|")
    for name, (label, task, metric) in TABLES.items():
        keys = {"path": options.folder / name, "label": label, "task": task}
        own, peers, mismatches, samples = [], [], 0, 0
        for seed in range(options.seeds):
            with TemporaryDirectory() as folder:
                results = hwflow.compile({"seed": seed, "data": keys}, folder, quiet=True).results
            own.append(results["simulation"][metric])
            mismatches += results["simulation"]["mismatches"]
            samples += results["simulation"]["samples"]
            data = load_dataset(DataSpec(**keys), seed)
            peer = fit_peer(data.training, results["network"]["hidden"], metric, seed)
            peers.append(score_peer(peer, data.test, metric))
        means = " | ".join(f"{np.mean(runs):.3f} ({np.std(runs):.3f})" for runs in (own, peers))
        print(f"| {name} | {metric} | {means} | {mismatches} in {samples:,} |", flush=True)


if __name__ == "__main__":
    main()
