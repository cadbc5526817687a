"""Calibrates the cost model on Yosys: python -m benchmarks.calibrate

It synthesises small designs with random foldings, keeps each unit's counts in measurements/, and
fits the rates in hwflow/hardware/cost/calibration.json. Only designs that are not yet in the file
are synthesised, so refitting takes a second. Delete the file after the RTL or Yosys changes.
"""

import json
import tempfile
from collections import defaultdict
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from hwflow.basics.shape import NetworkShape
from hwflow.compiler.compile import compile_network
from hwflow.hardware.cost.model import CALIBRATION, design_units
from hwflow.hardware.cost.units import Unit
from hwflow.hardware.design import Design
from hwflow.synthesis.yosys import load_counts, synthesise
from tests.designs import fold
from tests.networks import random_network

MEASUREMENTS = Path(__file__).with_name("measurements") / "calibration.jsonl"
BOARDS = {"xc7": "Pynq-Z2", "xcup": "KV260"}
BITS = {  # of the input, the weights and the activations
    "dsp": [(8, 4, 4), (2, 2, 2), (4, 3, 3), (8, 8, 8), (4, 4, 4), (1, 1, 1), (6, 6, 6), (8, 3, 2)],
    "lut": [(2, 2, 2), (1, 1, 1), (8, 2, 2), (2, 1, 2), (4, 2, 1), (8, 1, 1)],
}


def sample_design(family: str, kind: str, number: int) -> Design:
    """Three layers, each with counts spread evenly on a log scale."""
    rng = np.random.default_rng([list(BOARDS).index(family), list(BITS).index(kind), number])

    def spread(most: int) -> int:
        return int(np.exp(rng.uniform(0, np.log(most + 1))))

    bits = BITS[kind][number]
    most_simd = 12 if kind == "dsp" else 128 // bits[0]
    foldings = []
    for _ in range(3):
        pe = spread(16)
        lanes = [n for n in range(1, 5) if pe % n == 0] if kind == "dsp" else [pe]
        foldings.append((pe, spread(most_simd), int(rng.choice(lanes))))
    widths = [8 * spread(100), 8 + spread(120), 8 + spread(60), spread(12)]
    design = fold(NetworkShape.mlp(widths, *bits), foldings, BOARDS[family], kind=kind)
    if kind == "lut":
        # Random foldings pad far more than plans do, and Yosys removes this layer's padding.
        widths = [design.layers[0].inputs, *(layer.outputs for layer in design.layers)]
        design = fold(NetworkShape.mlp(widths, *bits), foldings, BOARDS[family], kind=kind)
    layers = [
        replace(
            layer,
            weight_memory="block" if layer.cycles > 64 + spread(3000) else "distributed",
            threshold_memory=("distributed", "block")[index % 2 if kind == "dsp" else 0],
            fifo_depth=layer.input_beats + 2 if kind == "dsp" else 0,
        )
        for index, layer in enumerate(design.layers)
    ]
    return replace(design, layers=tuple(layers))


def network_for(design: Design):
    first = design.layers[0].shape
    bits = (first.input_bits, first.weight_bits, first.activation_bits or 1)
    return random_network(design.shape.widths, *bits)


def count_units(design: Design) -> dict[str, tuple[int, ...]]:
    """Yosys' LUT, FF, BRAM18 and DSP for each unit."""
    with tempfile.TemporaryDirectory() as rtl, tempfile.TemporaryDirectory() as netlist:
        build = compile_network(network_for(design), design, Path(rtl))
        synthesise(build, Path(netlist))
        counts = load_counts(Path(netlist))
    return {name: astuple(resources) for name, resources in counts.items()}


def read_measurements(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def add_measurement(path: Path, row: dict) -> None:
    with path.open("a") as file:
        print(json.dumps(row, separators=(",", ":")), file=file)


def measure_missing() -> None:
    done = {row["name"] for row in read_measurements(MEASUREMENTS)}
    for kind, choices in BITS.items():
        for family in BOARDS:
            for number in range(len(choices)):
                if (name := f"{family}-{kind}-{number}") not in done:
                    design = sample_design(family, kind, number)
                    row = {"name": name, "design": design.to_json(), "units": count_units(design)}
                    add_measurement(MEASUREMENTS, row)
                    print("synthesised", name, flush=True)


def measured_units() -> dict[str, list[tuple[str, Unit, list[int]]]]:
    """For each module: the family, the terms and Yosys' counts of every instance."""
    samples = defaultdict(list)
    for row in read_measurements(MEASUREMENTS):
        design = Design.from_json(row["design"])
        for index, roles in enumerate(design_units(design)):
            for role, unit in roles.items():
                if counts := row["units"].get(f"layer{index}_{role}"):
                    samples[unit.module].append((design.board.family, unit, counts))
    return samples


def fit(terms: list[dict], counts: list[int], weights: list[float]) -> dict[str, float]:
    """Rates of at least zero that minimise the weighted relative error."""
    matrix = np.array([list(row.values()) for row in terms], float)
    scale = np.array(weights) / (np.array(counts) + 20)
    rates, _ = nnls(matrix * scale[:, None], counts * scale)
    return {name: round(float(rate), 3) for name, rate in zip(terms[0], rates, strict=True)}


def main() -> None:
    measure_missing()
    calibration = defaultdict(dict)
    for module, samples in sorted(measured_units().items()):
        families, units, counts = zip(*samples, strict=True)
        for family in BOARDS:
            # The families differ little, so each lends the other its samples, at half weight.
            weights = [1 if other == family else 0.5 for other in families]
            calibration[family][module] = {
                "lut": fit([unit.lut for unit in units], [n[0] for n in counts], weights),
                "ff": fit([unit.ff for unit in units], [n[1] for n in counts], weights),
            }
        print(f"{module}: fitted to {len(samples)} units")
    CALIBRATION.write_text(json.dumps(calibration, indent=1) + "\n")


if __name__ == "__main__":
    main()
