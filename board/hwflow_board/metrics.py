"""Acc, Rob and regression error, each over a whole set of scores."""

from __future__ import annotations

from typing import Any

import numpy as np


def class_scores(scores: np.ndarray) -> np.ndarray:
    """One column for each class. A single output stands for the second class against zero."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def predictions(scores: np.ndarray) -> np.ndarray:
    """The index of each top score. The lowest index wins a tie."""
    return class_scores(scores).argmax(axis=1)


def confusion(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Sample counts, with true classes as rows and predicted classes as columns."""
    classes = max(scores.shape[1], 2)
    cells = labels.astype(np.int64) * classes + predictions(scores)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    """Acc in percent: the mean share of right answers over the classes that have samples."""
    counts = confusion(scores, labels)
    samples = counts.sum(axis=1)
    return float(100 * np.mean(counts.diagonal()[samples > 0] / samples[samples > 0]))


def margins(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The true class's lead over the best other class, as a share of the range of all scores."""
    others = class_scores(scores).astype(np.float64)
    span = others.max() - others.min()
    rows = np.arange(len(labels))
    true = others[rows, labels]
    others[rows, labels] = -np.inf
    return (true - others.max(axis=1)) / (span or 1.0)


def robustness(scores: np.ndarray, labels: np.ndarray) -> float:
    """Rob: the mean margin."""
    return float(margins(scores, labels).mean())


def evaluate(scores: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """The metrics of results.json. `truth` is a class index, or a row of targets, per sample."""
    if truth.ndim == 2:
        errors = np.abs(scores - truth).mean(axis=0)
        return {"mae": float(errors.mean()), "mae_by_target": errors.tolist()}
    return {
        "accuracy": accuracy(scores, truth),
        "plain_accuracy": float(100 * np.mean(predictions(scores) == truth)),
        "robustness": robustness(scores, truth),
    }
