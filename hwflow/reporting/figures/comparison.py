"""Several runs side by side."""

from typing import Any

from matplotlib.figure import Figure

from hwflow.reporting.verdict import RESOURCE_SOURCES, best_source, whole_test_sources

_TIMING_SOURCES = ("estimate", "simulation")
_PANELS = (
    ("Acc, %", "accuracy", None, "{:.2f}"),
    ("Rob", "robustness", None, "{:.3f}"),
    ("Mean absolute error", "mae", None, "{:.4g}"),
    ("Cycles a sample", "cycles_per_sample", _TIMING_SOURCES, "{:,.0f}"),
    ("Latency, cycles", "latency_cycles", _TIMING_SOURCES, "{:,.0f}"),
    ("LUT", "lut", RESOURCE_SOURCES, "{:,.0f}"),
    ("BRAM18", "bram18", RESOURCE_SOURCES, "{:,.0f}"),
    ("DSP", "dsp", RESOURCE_SOURCES, "{:,.0f}"),
    ("Total flip rate", "total_flip_rate", ("faults",), "{:.3g}"),
)


def draw(runs: dict[str, dict[str, Any]]) -> dict[str, Figure]:
    panels = []
    for title, key, sources, style in _PANELS:
        values = [
            run.get(best_source(run, sources or whole_test_sources(run)) or "", {}).get(key)
            for run in runs.values()
        ]
        if any(values):
            panels.append((title, values, style))
    if not panels:
        return {}
    rows = -(-len(panels) // 3)
    figure = Figure(figsize=(9.5, rows * (0.7 + 0.3 * len(runs))), layout="constrained")
    for index, (title, values, style) in enumerate(panels):
        axes = figure.add_subplot(rows, 3, index + 1, title=title, xticks=[])
        bars = axes.barh(range(len(runs)), [value or 0 for value in values], color="#1f6fb2")
        axes.bar_label(bars, ["" if v is None else style.format(v) for v in values], padding=3)
        axes.set_yticks(range(len(runs)), [name[-24:] if index % 3 == 0 else "" for name in runs])
        axes.margins(x=0.25)
        axes.invert_yaxis()
        axes.spines["bottom"].set_visible(False)
    return {"comparison": figure}
