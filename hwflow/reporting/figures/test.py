"""The test set: where the answers go, and by what margin."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

_BLUE, _RED = "#1f6fb2", "#b3261e"
_LABELLED_CLASSES = 30
_ANNOTATED_CLASSES = 16
_DRAWN_TARGETS = 6


def draw(results: dict[str, Any]) -> dict[str, Figure]:
    test, data = results["test"], results["data"]
    if "scatter" in test:
        return {"scatter": _scatter(test["scatter"], data["targets"])}
    return {
        "confusion": _confusion(np.array(test["confusion"]), data["classes"]),
        "margins": _margins(test["margins"], test["robustness"]),
    }


def _confusion(counts: np.ndarray, classes: list[Any]) -> Figure:
    figure = Figure(figsize=(4.4, 4.2))
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # The root makes rare confusions visible beside the diagonal.
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, interpolation="none")
    axes.set(xlabel="Predicted", ylabel="True")
    if len(counts) == len(classes) <= _LABELLED_CLASSES:
        names = [_short(label) for label in classes]
        axes.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 3 else 0)
        axes.set_yticks(range(len(names)), names)
    if len(counts) <= _ANNOTATED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.4 else "black"
            text = str(counts[row, column])
            axes.text(column, row, text, ha="center", va="center", color=colour, size=7)
    return figure


def _margins(histogram: dict[str, list[float]], robustness: float) -> Figure:
    figure = Figure(figsize=(4.6, 3.9))
    axes = figure.subplots()
    edges, counts = np.array(histogram["edges"]), np.array(histogram["counts"])
    wrong = edges[:-1] < 0
    axes.stairs(counts * ~wrong, edges, fill=True, color=_BLUE, label="Right or tied")
    axes.stairs(counts * wrong, edges, fill=True, color=_RED, label="Wrong")
    axes.axvline(robustness, color="black", linestyle="--", label=f"Rob {robustness:.3f}")
    axes.set(xlabel="Margin, as a share of the range of all scores", ylabel="Samples")
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    axes.legend(frameon=False, loc="upper left")
    return figure


def _scatter(points: dict[str, list[list[float]]], targets: list[str]) -> Figure:
    shown = targets[:_DRAWN_TARGETS]
    rows, columns = -(-len(shown) // 3), min(len(shown), 3)
    figure = Figure(figsize=(3.4 * columns, 3.3 * rows), layout="constrained")
    truth, scores = np.array(points["truth"]), np.array(points["scores"])
    for index, name in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.axline((truth[0, index],) * 2, slope=1, color="grey", linewidth=0.8)
        axes.plot(truth[:, index], scores[:, index], ".", color=_BLUE, markersize=3)
        axes.set(title=_short(name), xlabel="True", ylabel="Predicted")
    return figure


def _short(label: Any) -> str:
    text = "".join(character if character.isprintable() else " " for character in str(label))
    return text if len(text) <= 20 else text[:19] + "…"
