"""Proves the RTL: the board's runtime drives it, and every score must equal the network's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwflow.basics.progress import Progress, silent
from hwflow.network.integer import IntegerNetwork
from hwflow.simulation.simulator import Simulator
from hwflow_board.accelerator import Accelerator
from hwflow_board.errors import CheckError
from hwflow_board.manifest import Manifest

_PREDECESSORS = 16  # replayed before a wrong sample, for faults that depend on them


@dataclass(frozen=True, eq=False)
class Proof:
    scores: np.ndarray  # from the RTL, in the model's output units
    mismatches: int  # samples with any score that differs
    cycles_per_sample: float
    latency_cycles: int


@dataclass(frozen=True)
class _WatchedLink:
    simulator: Simulator
    samples: int
    progress: Progress

    def exchange(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        done = 0
        for outputs in self.simulator.exchange(batches):
            done += len(outputs)
            self.progress(done, self.samples, "samples")
            yield outputs


def prove(
    simulator: Simulator,
    network: IntegerNetwork,
    manifest: Manifest,
    raw: Any,
    progress: Progress = silent,
) -> Proof:
    """Run the raw rows as a board would. Raises CheckError unless all of them match."""
    features = manifest.encoder.encode(raw)
    link = _WatchedLink(simulator, len(features), progress)
    outputs = Accelerator(manifest, link).outputs(features)
    codes = network.quantiser.encode(features)
    wrong = np.flatnonzero((outputs != network.outputs(codes)).any(axis=1))
    if len(wrong):
        sample = int(wrong[0])
        place = _first_difference(simulator, network, codes[: sample + 1][-1 - _PREDECESSORS :])
        raise CheckError(
            f"The RTL differs from the integer network on {len(wrong):,} of {len(codes):,} "
            f"samples. The first is sample {sample}: {place}.",
            f"Do not use this build. If the files in {simulator.build.folder} are as hwflow wrote "
            "them, this is a fault in hwflow: please report it, with the config.",
        )
    timing = simulator.timing()
    scores = manifest.decoder.decode(outputs)
    return Proof(scores, len(wrong), timing.cycles_per_sample, timing.latency_cycles)


def _first_difference(simulator: Simulator, network: IntegerNetwork, codes: np.ndarray) -> str:
    """Where the last of these samples first goes wrong."""
    traces = zip(simulator.trace(codes), network.trace(codes), strict=True)
    for layer, (found, expected) in enumerate(traces, start=1):
        for neuron in np.flatnonzero(found[-1] != expected[-1]):
            return (
                f"in layer {layer}, neuron {neuron} gives {found[-1, neuron]} where "
                f"{expected[-1, neuron]} is right "
                "(layers count from 1, samples and neurons from 0)"
            )
    return "every layer is right when it is replayed, so suspect the runtime's encoding or packing"
