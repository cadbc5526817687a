"""Runs seeded random networks through FINN and Verilator: python -m benchmarks.random_networks

Each seed draws the depth, the widths, the bit widths and a board. Even seeds take the optimiser's
design for a random throughput; odd seeds pin each layer's kind, PE, SIMD and memory at random.
Each seed's result is appended to a file, and a second run goes on where the first stopped.
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwflow.basics.boards import BOARDS
from hwflow.basics.budget import Budget
from hwflow.basics.store import Store
from hwflow.compiler.compile import compile_network
from hwflow.hardware.design import possible_kinds
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.errors import HwflowError, InputError
from tests.networks import random_codes, random_network

SAMPLES = 400
STALL_PERCENTS = (0, 25, 70)


def draw_network(rng, seed):
    inputs = rng.choice([2, 3, 7, 16, 30, 64, 101, 200])
    widths = [inputs, *rng.choice([1, 2, 3, 5, 8, 13, 16, 24, 33], rng.integers(1, 5))]
    bits = rng.choice([1, 1, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8], 3)
    network = random_network([int(width) for width in widths], *bits.tolist(), seed=seed)
    # With the inputs all at their top, one neuron reaches each end of the range of sums.
    first = network.layers[0]
    weights, top = first.weights.copy(), max(2 ** (first.weight_bits - 1) - 1, 1)
    if weights.shape[1] > 2:
        weights[:, :2] = top, -top
    return replace(network, layers=(replace(first, weights=weights), *network.layers[1:]))


def draw_design(rng, shape, pinned):
    """Draws again while the optimiser refuses the target."""
    while True:
        pins = [
            {
                "kind": "lut" if "lut" in possible_kinds(layer) and rng.random() < 0.6 else "dsp",
                "pe": int(min(layer.outputs, rng.choice([1, 2, 3, 4, 8]))),
                "simd": int(min(layer.inputs, rng.choice([1, 2, 3, 4, 7, 16]))),
                "memory": str(rng.choice(["distributed", "block"])),
            }
            for layer in shape.layers
        ]
        cycles = max(shape.weights / 2 ** rng.uniform(1, 7), 1)
        target = {"fps": "max", "folding": pins} if pinned else {"fps": 1e8 / cycles}
        try:
            board = str(rng.choice(list(BOARDS)))
            return plan_design(shape, TargetSpec(board=board, **target), Budget())
        except InputError:
            continue


def check(seed, store=None):
    """A sample is a mismatch if any score differs, at any of the stall rates."""
    rng = np.random.default_rng(seed)
    network = draw_network(rng, seed)
    design = draw_design(rng, network.shape, pinned=seed % 2)
    codes = random_codes(network, SAMPLES, seed)
    codes[1:4], codes[4] = 2**network.quantiser.bits - 1, 0
    first = network.shape.layers[0]
    result = {
        "seed": seed,
        "widths": network.shape.widths,
        "bits": [first.input_bits, first.weight_bits, first.activation_bits],
        "board": design.board_name,
        "layers": [[layer.kind, layer.pe, layer.simd] for layer in design.layers],
        "planned_cycles": estimate_design(design).cycles_per_sample,
    }
    with tempfile.TemporaryDirectory() as folder:
        build = compile_network(network, design, Path(folder))
        simulator = obtain_simulator(build, store, assertions=True)
        runs = np.stack([simulator.outputs(codes, percent) for percent in STALL_PERCENTS])
        result["mismatches"] = int((runs != network.outputs(codes)).any(axis=(0, 2)).sum())
        result["cycles"] = simulator.timing().cycles_per_sample
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--results", type=Path, default=Path("runs/random_networks.jsonl"))
    arguments = parser.parse_args()
    path = arguments.results
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    results = [json.loads(line) for line in path.read_text().splitlines()]
    with tempfile.TemporaryDirectory() as stages:
        for seed in range(len(results), arguments.seeds):
            try:
                result = check(seed, Store(Path(stages)))
            except HwflowError as error:
                result = {"seed": seed, "error": error.cause}
            results.append(result)
            print(result, flush=True)
            with path.open("a") as file:
                file.write(json.dumps(result) + "\n")
    failed = [result["seed"] for result in results if result.get("mismatches") != 0]
    exact = [result for result in results if result.get("mismatches") == 0]
    kinds = Counter(layer[0] for result in exact for layer in result["layers"])
    late = [r["seed"] for r in exact if abs(r["cycles"] / r["planned_cycles"] - 1) > 0.02]
    print(f"{len(exact)} of {len(results)} networks are exact; their layers: {dict(kinds)}")
    print(f"Failed seeds: {failed}. Cycles more than 2% from the plan: {late}")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main()
