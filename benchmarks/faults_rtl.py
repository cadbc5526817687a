"""Checks the upset campaign against Verilator, with bits really inverted in the memory files.

    python -m benchmarks.faults_rtl

The network is MNIST's 784-64-64-64-10 at 2 bits, with both kinds of matrix layer.
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.faults import trained
from hwflow.basics.budget import Budget
from hwflow.compiler.cells import threshold_cell, weight_cell
from hwflow.compiler.compile import compile_network
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.radiation.exhaustive import run_campaign
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.metrics import accuracy, predictions

KINDS = ("lut", "dsp", "lut", "dsp")


def choose(campaign, upsets):
    """From each memory alike: its worst bits, other critical ones, and any bits at all."""
    rng = np.random.default_rng(0)
    memories = [
        (layer, name, damage)
        for name in ("weights", "thresholds")
        for layer, damage in enumerate(getattr(campaign, name))
        if damage.changed.size
    ]
    share = -(-upsets // (3 * len(memories)))
    for layer, name, damage in memories:
        changed = damage.changed.ravel()
        order = np.argsort(-changed, kind="stable")
        critical = rng.permutation(order[share : np.count_nonzero(changed)])[:share]
        chosen = [*order[:share], *critical]
        others = rng.permutation(np.setdiff1d(order, chosen))[: 3 * share - len(chosen)]
        for number in [*chosen, *others]:
            yield layer, name, damage, tuple(map(int, np.unravel_index(number, damage.live.shape)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("--upsets", type=int, default=200)
    parser.add_argument("--samples", type=int, default=1_000)
    arguments = parser.parse_args()
    dataset = load_dataset(DataSpec(name="mnist", path=arguments.mnist), 0)
    x, y = dataset.test.x[: arguments.samples], dataset.test.y[: arguments.samples]
    network = trained(dataset.training, "64-64-64:2,2,2", 10)
    target = TargetSpec(fps=500_000, folding=[{"kind": kind} for kind in KINDS])
    design = plan_design(network.shape, target, Budget())
    campaign, before = run_campaign(network, design, x, y), network.scores(x)
    codes, counts = network.quantiser.encode(x), Counter()
    with TemporaryDirectory() as folder:
        simulator = obtain_simulator(compile_network(network, design, Path(folder)))
        for layer, name, damage, (neuron, index, bit) in choose(campaign, arguments.upsets):
            if name == "weights":
                cell = weight_cell(design, layer, index, neuron)
            else:
                cell = threshold_cell(design, layer, neuron, index)
            cell.flip(Path(folder), bit)
            after = network.decoder.decode(simulator.outputs(codes))
            cell.flip(Path(folder), bit)
            changed = np.count_nonzero(predictions(after) != predictions(before))
            gain = accuracy(after, y) - accuracy(before, y)
            equal = changed == damage.changed[neuron, index, bit]
            equal &= abs(gain - damage.metric_change[neuron, index, bit]) < 1e-9
            counts.update(["upsets", f"{KINDS[layer]} {name}"])
            counts.update(critical=int(changed > 0), unequal=int(not equal))
    print(dict(counts))
    raise SystemExit(counts["unequal"] > 0)


if __name__ == "__main__":
    main()
