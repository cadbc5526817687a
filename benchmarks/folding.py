"""Sets the folding optimiser against FINN's SetFolding: python -m benchmarks.folding

Both fold every step of the hot-to-cold walk. DSPs follow from the exact formula, and the other
resources are the cost model's estimates. It redraws docs/figures/walk-resources.png.
"""

import logging
import os
import statistics
import tempfile
import time
from pathlib import Path

from matplotlib.figure import Figure

from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.hardware.design import dsp_lanes
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from tests.designs import fold
from tests.networks import random_network

FIGURE = Path(__file__).parent.parent / "docs" / "figures" / "walk-resources.png"
STEPS = range(31)
W4A4 = (8, 4, 4)
CYCLES = 1000  # 100,000 samples a second at 100 MHz


def walk_widths(step: int) -> list[int]:
    return [784, 64 + step, 64 + step, 64 - 2 * step, 10]


def finn_dsps(widths: list[int]) -> tuple[int, float]:
    """The DSPs of SetFolding's choice, and the seconds that it took to choose."""
    from finn.transformation.fpgadataflow.set_folding import SetFolding
    from qonnx.custom_op.registry import getCustomOp

    from hwflow.compiler.adapter.graph import dataflow_graph

    network = random_network(widths, *W4A4)
    graph = dataflow_graph(network, fold(network.shape, [(1, 1)] * 4))
    start = time.process_time()
    graph = graph.transform(SetFolding(CYCLES))
    seconds = time.process_time() - start
    nodes = map(getCustomOp, graph.get_nodes_by_op_type("MVAU_rtl"))
    dsps = sum(
        -(-node.get_nodeattr("PE") // dsp_lanes("xc7", layer)) * node.get_nodeattr("SIMD")
        for node, layer in zip(nodes, network.shape.layers, strict=True)
    )
    return dsps, seconds


def plan(widths: list[int], bits: tuple[int, int, int], fps: float | str):
    design = plan_design(NetworkShape.mlp(widths, *bits), TargetSpec(fps=fps), Budget())
    return estimate_design(design)


def draw(finn: list[int], series: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(STEPS, finn, ".-", color="grey", label="FINN's SetFolding")
    left.plot(STEPS, series["W4A4 DSPs"], ".-", label="hwflow")
    left.axhline(220, color="black", linestyle=":", label="all that the Pynq-Z2 has")
    left.set(ylabel="DSP slices (W4A4, 100,000 images/s)", ylim=(0, 1.4 * max(finn)))
    for name, values in series.items():
        right.plot(STEPS, [value / values[0] for value in values], ".-", label=name)
    right.axhline(1, color="black", linestyle=":", label="neurons")
    right.set(ylabel="hwflow's estimate, relative to step 0")
    for axes in (left, right):
        axes.set_xlabel("step k: hidden widths 64 + k, 64 + k, 64 - 2k")
        axes.legend(frameon=False, fontsize=8, loc="upper left")
    figure.savefig(FIGURE, dpi=90)


def compare_walk() -> None:
    finn, finn_seconds = zip(*(finn_dsps(walk_widths(step)) for step in STEPS), strict=True)
    ours = [plan(walk_widths(step), W4A4, 100_000).resources for step in STEPS]
    binary = [plan(walk_widths(step), (1, 1, 1), "max").resources for step in STEPS]
    series = {
        "W4A4 DSPs": [resources.dsp for resources in ours],
        "W4A4 LUTs": [resources.lut for resources in ours],
        "W4A4 BRAM18": [resources.bram18 for resources in ours],
        "W1A1 LUTs at the port's limit": [resources.lut for resources in binary],
        "weights": [NetworkShape.mlp(walk_widths(step), *W4A4).weights for step in STEPS],
    }
    print("step, SetFolding DSPs,", ", ".join(series))
    for row in zip(STEPS, finn, *series.values(), strict=True):
        print(*row, sep=", ")
    ratios = [theirs / resources.dsp for theirs, resources in zip(finn, ours, strict=True)]
    print(
        f"SetFolding needs {statistics.geometric_mean(ratios):.2f} times the DSPs (geometric mean; "
        f"least {min(ratios):.2f}), overflows the chip at {sum(n > 220 for n in finn)} steps, "
        f"and takes {statistics.median(finn_seconds):.3f} s (median)."
    )
    for name, values in series.items():
        follows = statistics.correlation(values, series["weights"])
        print(f"{name}: {values[0]} to {values[-1]}; correlation with the weights {follows:.2f}")
    draw(list(finn), series)


def time_planning() -> None:
    for hidden, bits, fps in [
        (64, W4A4, 100_000),
        (64, W4A4, "max"),
        (64, (2, 2, 2), 100_000),
        (64, (2, 2, 2), "max"),
        (640, (2, 2, 2), 100_000),
        (640, (2, 2, 2), "max"),
        (640, W4A4, "max"),
    ]:
        start = time.process_time()
        estimate = plan([784, hidden, hidden, hidden, 10], bits, fps)
        planned = time.process_time()
        estimate_design(estimate.design)
        estimate_ms = 1000 * (time.process_time() - planned)
        print(
            f"3 x {hidden}, bits {bits}, fps {fps}: planned in {planned - start:.3f} s, estimated "
            f"in {estimate_ms:.1f} ms; {estimate.cycles_with_buses} cycles"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(FINN_BUILD_DIR=scratch, FINN_SETTINGS=f"{scratch}/settings.yaml")
        logging.disable(logging.WARNING)  # FINN warns of every layer
        time_planning()
        compare_walk()
