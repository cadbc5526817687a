"""The campaign against Verilator, with bits really inverted in the memory files."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from hwflow.compiler.build import Build
from hwflow.compiler.cells import threshold_cell, weight_cell
from hwflow.compiler.compile import compile_network
from hwflow.radiation.exhaustive import run_campaign
from hwflow.radiation.stored import pad_codes, respond, store_network, upset_network
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.metrics import accuracy, predictions
from tests.designs import fold
from tests.networks import random_codes, random_network
from tests.radiation.brute_force import Memories

CASES = {
    "dsp-w3a3": ([11, 7, 6, 4], (4, 3, 3), [(4, 3), (3, 2), (4, 2)], "dsp", "Pynq-Z2"),
    "dsp-w1a1": ([9, 6, 3], (1, 1, 1), [(3, 2), (3, 2)], "dsp", "KV260"),
    "lut-w2a2": ([11, 7, 6, 4], (2, 2, 2), [(4, 3), (3, 2), (2, 3)], "lut", "Pynq-Z2"),
    "lut-w1a1": ([9, 7, 3], (1, 1, 1), [(4, 2), (2, 4)], "lut", "Pynq-Z2"),
}


@pytest.fixture(scope="module", params=CASES)
def compiled(request, tmp_path_factory):
    widths, bits, foldings, kind, board = CASES[request.param]
    network = random_network(widths, *bits, seed=2)
    design = fold(network.shape, foldings, kind=kind, board=board)
    simulator = obtain_simulator(compile_network(network, design, tmp_path_factory.mktemp("build")))
    copy = shutil.copytree(simulator.build.folder, tmp_path_factory.mktemp("struck") / "build")
    return network, design, replace(simulator, build=Build.load(copy))


def simulate(simulator, upsets, codes):
    def flip():
        design = simulator.build.design
        for layer, memory, neuron, index, bit in upsets:
            if memory == "weights":
                weight_cell(design, layer, index, neuron).flip(simulator.build.folder, bit)
            else:
                threshold_cell(design, layer, neuron, index).flip(simulator.build.folder, bit)

    flip()
    outputs = simulator.outputs(codes)
    flip()
    return outputs


def test_single_upsets_equal_the_rtl(compiled):
    network, design, simulator = compiled
    codes, rng = random_codes(network, 200), np.random.default_rng(0)
    before = network.scores(codes)
    labels = rng.integers(before.shape[1], size=len(codes))
    campaign = run_campaign(network, design, codes, labels)
    bits = list(Memories(network, design).bits())
    changed = np.array([getattr(campaign, b[1])[b[0]].changed[b[2:]] for b in bits])
    thresholds = np.flatnonzero([bit[1] == "thresholds" for bit in bits])
    chosen = [*np.argsort(-changed)[:10], *rng.choice(thresholds, 15), *rng.choice(len(bits), 25)]
    assert changed[chosen].min() == 0 < changed[chosen].max()
    for layer, memory, *place in (bits[number] for number in chosen):
        after = network.decoder.decode(simulate(simulator, [(layer, memory, *place)], codes))
        damage, place = getattr(campaign, memory)[layer], tuple(place)
        assert damage.changed[place] == np.count_nonzero(predictions(after) != predictions(before))
        loss = accuracy(after, labels) - accuracy(before, labels)
        assert damage.metric_change[place] == pytest.approx(loss, abs=1e-9)


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5])
def test_many_upsets_give_the_rtls_scores(compiled, share):
    """Heavy damage makes every forbidden code, disorders thresholds and overflows sums."""
    network, design, simulator = compiled
    codes, layers = random_codes(network, 200), store_network(network, design)
    bits = Memories(network, design).bits_by_address()
    for seed in range(4):
        addresses = np.flatnonzero(np.random.default_rng(seed).random(len(bits)) < share)
        simulated = simulate(simulator, [bits[address] for address in addresses], codes)
        modelled = respond(upset_network(layers, addresses), pad_codes(layers, codes))
        np.testing.assert_array_equal(modelled[:, : simulated.shape[1]], simulated)
