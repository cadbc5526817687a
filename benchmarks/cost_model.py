"""Checks the cost model on designs outside its calibration: python -m benchmarks.cost_model

The optimiser plans each design, Yosys counts it and Verilator times it. The measurements are kept
in measurements/, where the calibration never looks. Delete the file to measure anew.
"""

import statistics
import tempfile
from dataclasses import asdict
from pathlib import Path

from benchmarks.calibrate import MEASUREMENTS, add_measurement, read_measurements
from benchmarks.folding import W4A4, walk_widths
from hwflow.basics.budget import Budget
from hwflow.compiler.compile import compile_network
from hwflow.hardware.design import Design
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.simulation.verilator import obtain_simulator
from hwflow.synthesis.yosys import synthesise
from tests.networks import random_network

HELD_OUT = MEASUREMENTS.with_name("held_out.jsonl")
MNIST = [784, 64, 64, 64, 10]
CASES = [  # widths; bits of the input, weights and activations; the target
    *((walk_widths(step), W4A4, {}) for step in (0, 3, 8, 18, 30)),
    (MNIST, (2, 2, 2), {}),
    (MNIST, (1, 1, 1), {"fps": 500_000}),
    (MNIST, (2, 2, 2), {"board": "KV260", "folding": [{"kind": "dsp"}] * 4}),
    ([784, 112, 48, 32, 10], (8, 3, 3), {"board": "Ultra96", "fps": 20_000}),
    ([593, 64, 64, 1], (1, 2, 2), {"board": "ZCU104", "fps": 250_000}),
    ([64, 48, 24, 10], (4, 4, 4), {"fps": 1_000_000}),
    ([64, 32, 10], (4, 2, 2), {"fps": 2_000_000, "folding": [{"kind": "lut"}, {"kind": "dsp"}]}),
    ([16, 64, 32, 32, 5], (8, 6, 6), {"board": "ZCU104", "fps": 500_000}),
    ([11, 40, 40, 6], (8, 8, 8), {}),
    ([9, 23, 17, 7], (6, 5, 3), {"board": "KV260", "fps": 5_000_000}),
    ([300, 200, 20], (8, 8, 4), {"board": "Ultra96", "fps": 5_000}),
    ([128, 96, 96, 4], (8, 1, 1), {"board": "KV260", "fps": 400_000}),
    ([20, 16, 3], (2, 2, 1), {"fps": "max"}),
]


def measure(widths: list[int], bits: tuple[int, int, int], target: dict) -> dict:
    network = random_network(widths, *bits, seed=1)
    design = plan_design(network.shape, TargetSpec(**target), Budget())
    with tempfile.TemporaryDirectory() as rtl, tempfile.TemporaryDirectory() as netlist:
        build = compile_network(network, design, Path(rtl))
        counted = synthesise(build, Path(netlist))
        timing = obtain_simulator(build).timing()
    return {"design": design.to_json(), **asdict(counted), **asdict(timing)}


def main() -> None:
    for case in CASES[len(read_measurements(HELD_OUT)) :]:
        add_measurement(HELD_OUT, measure(*case))

    pairs = {
        key: [] for key in ("lut", "ff", "bram18", "dsp", "cycles_per_sample", "latency_cycles")
    }
    print("estimated / measured:", ", ".join(pairs))
    for row in read_measurements(HELD_OUT):
        design = Design.from_json(row["design"])
        estimate = estimate_design(design).to_json()
        for key, found in pairs.items():
            found.append((estimate[key], row[key]))
        name = f"{'-'.join(map(str, design.shape.widths))} on the {design.board_name}"
        print(f"{name:40}", *(f"{estimate[key]}/{row[key]:g}" for key in pairs))
    for key, found in pairs.items():
        errors = [abs(estimated - measured) for estimated, measured in found]
        shares = [
            error / max(measured, 1) for error, (_, measured) in zip(errors, found, strict=True)
        ]
        print(
            f"{key}: median error {statistics.median(shares):.1%}, "
            f"largest {max(shares):.1%}, largest difference {max(errors):g}"
        )


if __name__ == "__main__":
    main()
