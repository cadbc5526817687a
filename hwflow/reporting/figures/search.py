"""The search's figures: the thermal walk, the grid's learning curves, or the Pareto front."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

_CURVES_PER_ROW = 4
_OBJECTIVES = {
    "accuracy": "Validation Acc (%)",
    "plain_accuracy": "Plain accuracy (%)",
    "mae": "Validation MAE",
    "robustness": "Rob",
    "neurons": "Hidden neurons",
    "lut": "LUTs (estimate)",
    "dsp": "DSP slices (estimate)",
    "bram18": "Block RAMs (estimate)",
    "latency_cycles": "Latency in cycles (estimate)",
    "damage": "Upset damage (total flip rate)",
}
_BASELINES = {"uniform": "s", "thermal": "^", "equal-weights": "D"}


def draw(results: dict[str, Any]) -> dict[str, Figure]:
    search = results["search"]
    if "thermal" in search:
        return {
            "walk_accuracy": _walk(search["thermal"], {"accuracy": "Acc (%)", "beta": "β"}),
            "walk_robustness": _walk(search["thermal"], {"robustness": "Rob", "rho": "ρ"}),  # noqa: RUF001
        }
    if "pareto" in search:
        return {"front": _front(search["pareto"])}
    cells = [cell for cell in search["grid"]["cells"] if "bias" in cell]
    return {
        f"grid_curves_{first}": _learning_curves(search, cells[first : first + _CURVES_PER_ROW])
        for first in range(0, len(cells), _CURVES_PER_ROW)
    }


def _walk(thermal: dict[str, Any], labels: dict[str, str]) -> Figure:
    rows = thermal["steps"]
    steps = np.array([row["step"] for row in rows])
    borders = np.concatenate([steps[:1] - 0.5, (steps[1:] + steps[:-1]) / 2, steps[-1:] + 0.5])
    figure = Figure(figsize=(4.8, 4.4), layout="constrained")
    for axes, (key, label) in zip(figure.subplots(2, sharex=True), labels.items(), strict=True):
        means, spreads = (
            np.array([row[kind][key] for row in rows]).reshape(len(rows), -1).T
            for kind in ("mean", "sd")
        )
        for pair, (mean, spread) in enumerate(zip(means, spreads, strict=True), start=1):
            (line,) = axes.plot(steps, mean, marker=".", label=f"{label}{pair}")
            axes.fill_between(
                steps, mean - spread, mean + spread, color=line.get_color(), alpha=0.25, lw=0
            )
        if len(means) > 1:
            axes.legend(frameon=False, ncols=3)
        for index in np.flatnonzero([row["equilibrium"] for row in rows]):
            axes.axvspan(*borders[index : index + 2], color="tab:green", alpha=0.12, lw=0)
        axes.axvline(thermal["selected_step"], color="black", ls="--", lw=0.8)
        axes.set_ylabel(label)
    axes.set_xlabel("Step")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _learning_curves(search: dict[str, Any], cells: list[dict[str, Any]]) -> Figure:
    """One row of panels. Rows are separate figures, so that pages can break between them."""
    grid = search["grid"]
    figure = Figure(figsize=(10, 2.3), layout="constrained")
    panels = figure.subplots(1, _CURVES_PER_ROW, sharey=True)
    for axes, cell in zip(panels, cells, strict=False):
        records = [record for record in search["candidates"] if record["hidden"] == cell["hidden"]]
        _cell_curves(axes, grid, records)
        axes.set_title(f"{cell['depth']} x {cell['hidden'][0]}: {cell['verdict']}", fontsize=9)
    for axes in panels[len(cells) :]:
        axes.set_axis_off()
    panels[0].set_ylabel("Error (%)" if grid["unit"] else "Mean absolute error")
    handles = [Line2D([], [], color=colour) for colour in ("tab:blue", "tab:orange")]
    panels[0].legend(handles, ["training", "validation"], frameon=False)
    return figure


def _cell_curves(axes: Axes, grid: dict[str, Any], records: list[dict[str, Any]]) -> None:
    for name, colour in (("bias", "tab:blue"), ("variance", "tab:orange")):
        for record in records:
            curve = record["curve_epochs"], record[f"{name}_curve"]
            axes.plot(*curve, color=colour, lw=0.8, marker=".", markevery=[-1])
        axes.axhline(grid[f"max_{name}"], color=colour, ls="--", lw=0.8)
    # Logarithmic above the thresholds, and linear below, where an error can be zero.
    axes.set_yscale("symlog", linthresh=max(grid["max_bias"], grid["max_variance"]) or 1)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set_xlabel("Epoch")


def _front(pareto: dict[str, Any]) -> Figure:
    """Accuracy against each other objective in which the networks differ."""
    quality, *others = pareto["objectives"]
    rows = pareto["networks"]
    others = [name for name in others if len({row[name] for row in rows}) > 1] or ["neurons"]
    lines = -(-len(others) // 3)
    figure = Figure(figsize=(10, 0.4 + 2.8 * lines), layout="constrained")
    for index, objective in enumerate(others, start=1):
        axes = figure.add_subplot(lines, min(len(others), 3), index)
        marks: dict[str, tuple[list[dict[str, Any]], dict[str, Any]]] = {
            "on the front": ([row for row in rows if row["point"] is not None], {"c": "tab:blue"}),
            "off it": ([row for row in rows if row["point"] is None], {"c": "silver"}),
            "selected": ([rows[pareto["point"]]], {"c": "tab:red", "marker": "*", "s": 130}),
        }
        for name, marker in _BASELINES.items():
            style: dict[str, Any] = {
                "marker": marker,
                "s": 110,
                "facecolors": "none",
                "edgecolors": "black",
            }
            marks[name] = ([row for row in rows if name in row["baselines"]], style)
        for label, (members, style) in marks.items():
            if members:
                x, y = ([row[key] for row in members] for key in (objective, quality))
                axes.scatter(x, y, label=label, **style)
        for row in marks["on the front"][0]:
            place = row[objective], row[quality]
            axes.annotate(row["point"], place, (5, 3), textcoords="offset points", fontsize=7)
        axes.locator_params("x", nbins=4)
        axes.set(xlabel=_OBJECTIVES[objective], ylabel=_OBJECTIVES[quality])
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    )
    return figure
