"""The radiation study's figures: where upsets do harm, and how the metrics fall."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_LABELS = {"accuracy": "Acc (%)", "robustness": "Rob", "mae": "MAE"}
_MEMORIES = ("weights", "thresholds")


def draw(results: dict[str, Any]) -> dict[str, Figure]:
    faults = results["faults"]
    figures = {
        "faults_by_neuron": _by_neuron(faults["layers"]),
        "faults_by_position": _by_position(faults["layers"]),
        "faults_accumulated": _accumulated(faults["accumulated"]["curve"], faults["scrubbing"]),
    }
    if "noise" in faults:
        figures["faults_noise"] = _noise(faults["noise"])
    return figures


def _by_neuron(layers: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(4.8, max(4.4, 0.8 * len(layers))), layout="constrained")
    rows = figure.subplots(len(layers), squeeze=False)[:, 0]
    for number, (axes, layer) in enumerate(zip(rows, layers, strict=True), start=1):
        below = np.zeros(len(layer["weights"]["flip_rate_by_neuron"]))
        for name in _MEMORIES:
            above = below + layer[name]["flip_rate_by_neuron"]
            axes.stairs(
                above, np.arange(len(above) + 1) - 0.5, baseline=below, fill=True, label=name
            )
            below = above
        axes.set_ylabel(f"Layer {number}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    rows[-1].set_xlabel("Neuron")
    figure.legend(
        *rows[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure


def _by_position(layers: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(4.8, 4.4), layout="constrained")
    for axes, name in zip(figure.subplots(2), _MEMORIES, strict=True):
        for index, layer in enumerate(layers):
            if layer[name]["bits"]:
                rates = layer[name]["flip_rate_by_position"]
                axes.plot(rates, marker=".", color=f"C{index}", label=f"Layer {index + 1}")
        axes.set(xlabel=f"Bit of the {name}", ylabel="Flip rate", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=4, frameon=False, columnspacing=1)
    return figure


def _accumulated(curve: list[dict[str, Any]], plan: dict[str, Any]) -> Figure:
    keys = [key for key in _LABELS if key in curve[0]]
    counts = [row["upsets"] for row in curve]
    figure = Figure(figsize=(4.8, 4.4), layout="constrained")
    rows = figure.subplots(len(keys), sharex=True, squeeze=False)[:, 0]
    for axes, key in zip(rows, keys, strict=True):
        series = {name: [row[key][name] for row in curve] for name in curve[0][key]}
        axes.plot(counts, series["mean"], marker=".")
        axes.fill_between(counts, series["low"], series["high"], color="C0", alpha=0.35, lw=0)
        axes.fill_between(counts, series["least"], series["greatest"], color="C0", alpha=0.12, lw=0)
        axes.axvline(plan["tolerated_upsets"], color="black", ls="--", lw=0.8)
        axes.set_ylabel(_LABELS[key])
    rows[0].axhline(plan["limit"], color="black", ls="--", lw=0.8)
    rows[-1].set_xscale("symlog", linthresh=1, linscale=0.4)
    rows[-1].xaxis.set_major_formatter("{x:,.0f}")
    rows[-1].set(xlabel="Flipped bits", xlim=(0, counts[-1]))
    return figure


def _noise(points: list[dict[str, Any]]) -> Figure:
    keys = [key for key in _LABELS if key in points[0]]
    figure = Figure(figsize=(4.8, 4.4), layout="constrained")
    rows = figure.subplots(len(keys), sharex=True, squeeze=False)[:, 0]
    for axes, key in zip(rows, keys, strict=True):
        axes.plot([row["chance"] for row in points], [row[key] for row in points], marker=".")
        axes.set_ylabel(_LABELS[key])
    rows[-1].set_xlabel("Chance that a pixel is inverted")
    return figure
