"""Times the exhaustive upset campaign against rerunning the network in float32 for each upset.

    python -m benchmarks.faults [CASE ...]

A case is hidden widths and the input, weight and activation bits, such as 64-64-64:8,4,4.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from hwflow.basics.budget import Budget
from hwflow.basics.store import Store
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation.exhaustive import run_campaign
from hwflow.training.integer import integer_network
from hwflow.training.spec import ModelSpec, TrainSpec, resolve
from hwflow.training.stack import train_stack

CASES = ["64-64-64:2,2,2", "64-64-64:8,4,4", "64-64-64:8,4,8", "256-256-256:2,2,2"]
RERUNS = 30


def trained(data, case, epochs):
    widths, bits = case.split(":")
    keys = ("input_bits", "weight_bits", "activation_bits")
    bits = dict(zip(keys, map(int, bits.split(",")), strict=True))
    model = ModelSpec(hidden=[int(width) for width in widths.split("-")], **bits)
    candidate, recipe = resolve(model, TrainSpec(epochs=epochs), data)

    def build(folder):
        state = train_stack(data, [candidate], recipe, curve_points=1)[0].state
        integer_network(data, candidate, state).save(folder / "network.npz")

    entry = Store().obtain("benchmark-faults", [case, epochs, data.digest], build)
    return IntegerNetwork.load(entry / "network.npz")


def rerun_seconds(network, features):
    """One float32 pass and its comparison. To favour the peer, it is the best of many passes, the
    input is quantised once for all, and an activation is one multiply-add, a floor and a clip."""
    inputs = network.quantiser.encode(features).astype(np.float32)
    before = network.outputs(inputs).argmax(axis=1)
    hidden = []
    for layer in network.layers[:-1]:
        thresholds, top = layer.thresholds.astype(np.float32), layer.thresholds.shape[1]
        gain = max(top - 1, 1) / np.maximum(thresholds[:, -1] - thresholds[:, 0], 1)
        hidden.append((layer.weights.astype(np.float32), gain, 1 - thresholds[:, 0] * gain, top))
    last = network.layers[-1].weights.astype(np.float32)
    times = []
    for _ in range(RERUNS):
        start, values = time.perf_counter(), inputs
        for weights, gain, bias, top in hidden:
            values = values @ weights
            values *= gain
            values += bias
            np.clip(np.floor(values, out=values), 0, top, out=values)
        np.count_nonzero((values @ last).argmax(axis=1) != before)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()
    dataset = load_dataset(DataSpec(name="mnist", path=arguments.mnist), 0)
    test = dataset.test
    print("| Network | Layers | Upsets | Seconds | Upsets/s | Reruns/s | Ratio | Peak, GB |")
    for case in arguments.cases:
        network = trained(dataset.training, case, arguments.epochs)
        design = plan_design(network.shape, TargetSpec(), Budget())
        run_campaign(network, design, test.x[:20], test.y[:20])  # loads the compiled kernels
        start = time.perf_counter()
        campaign = run_campaign(network, design, test.x, test.y)
        seconds = time.perf_counter() - start
        rate, peer = campaign.bits / seconds, 1 / rerun_seconds(network, test.x)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        kinds = "/".join(layer.kind for layer in design.layers)
        print(
            f"| {case} | {kinds} | {campaign.bits:,} | {seconds:.2f} | {rate:,.0f} | {peer:.0f} "
            f"| {rate / peer:,.0f}x | {peak:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
