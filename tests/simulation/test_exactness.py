"""The RTL at the edges of its arithmetic. Tests that share a design share its simulator."""

import re
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from hwflow.basics.toolchain import find_tool
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.metrics import predictions
from tests.designs import fold
from tests.networks import random_codes, random_network
from tests.simulation.rtl import assert_exact, simulate

SMALL = random_network([6, 7, 4], input_bits=4, weight_bits=4, activation_bits=3)
SMALL_DESIGN = fold(SMALL.shape, [(4, 3, 2), (3, 4)])
WIDE = random_network([784, 3, 2], input_bits=8, weight_bits=8, activation_bits=8)
WIDE_DESIGN = fold(WIDE.shape, [(3, 4, 1), (2, 3)])


def altered(network, index, **changes):
    layers = list(network.layers)
    layers[index] = replace(layers[index], **changes)
    return replace(network, layers=tuple(layers))


def test_each_threshold_fires_at_its_value_and_not_below(tmp_path):
    weights = np.zeros((6, 7), np.int16)
    weights[:4] = [[1], [-1], [7], [-7]]
    thresholds = np.sort(np.random.default_rng(0).integers(-100, 100, (7, 7)))
    network = altered(SMALL, 0, weights=weights, thresholds=thresholds)
    sums = np.unique(thresholds.reshape(-1, 1) + np.array([-1, 0, 1]))
    sevens, ones = np.divmod(sums, 7)
    zeros = np.zeros_like(sums)
    codes = np.stack([ones, zeros, sevens.clip(0), (-sevens).clip(0), zeros, zeros], axis=1)
    levels = simulate(network, SMALL_DESIGN, tmp_path).trace(codes.astype(np.uint8))[0]
    np.testing.assert_array_equal(levels, (sums[:, None, None] >= thresholds).sum(axis=2))


def test_neurons_that_never_fire_always_fire_or_skip_levels(tmp_path):
    thresholds = SMALL.layers[0].thresholds.copy()
    thresholds[0], thresholds[1], thresholds[2] = 10**12, -(10**12), thresholds[2, 3]
    network = altered(SMALL, 0, thresholds=thresholds)
    simulator, codes = simulate(network, SMALL_DESIGN, tmp_path), random_codes(network, 200)
    assert_exact(simulator, network, codes)
    assert [set(levels) for levels in simulator.trace(codes)[0].T[:3]] == [{0}, {7}, {0, 7}]


def test_layers_with_weights_of_one_sign(tmp_path):
    thresholds = np.tile(np.arange(100, 275, 25), (7, 1))
    network = altered(SMALL, 0, weights=abs(SMALL.layers[0].weights), thresholds=thresholds)
    network = altered(network, 1, weights=-abs(SMALL.layers[1].weights))
    assert_exact(simulate(network, SMALL_DESIGN, tmp_path), network, random_codes(network, 200))


def test_tied_top_scores_stay_tied_and_the_lowest_index_wins(tmp_path):
    network = altered(SMALL, 1, weights=np.tile(np.int16([-1, 2, 1, 2]), (7, 1)))
    outputs = simulate(network, SMALL_DESIGN, tmp_path).outputs(random_codes(network, 50))
    assert (outputs[:, 1] == outputs[:, 3]).all()
    assert set(predictions(network.decoder.decode(outputs))) == {1}


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, -1, -1), (-1, 1, -1)])
def test_the_largest_sums_do_not_overflow_and_thresholds_past_float32_are_exact(tmp_path, signs):
    signs = np.int16(signs)
    extreme = signs.astype(np.int64) * 784 * 127 * 255
    assert (abs(extreme) > 2**24).all()
    thresholds = extreme[:, None] + np.arange(-100, 155)
    network = altered(WIDE, 0, weights=np.tile(127 * signs, (784, 1)), thresholds=thresholds)
    network = altered(network, 1, weights=np.tile(np.int16([127, -127]), (3, 1)))
    codes = np.full((3, 784), 255, np.uint8)
    codes[1, 0], codes[2] = 254, 0
    simulator = simulate(network, WIDE_DESIGN, tmp_path)
    assert simulator.trace(codes)[0][0].tolist() == [101] * 3
    assert_exact(simulator, network, codes)


def test_eight_bits_throughout(tmp_path):
    assert_exact(simulate(WIDE, WIDE_DESIGN, tmp_path), WIDE, random_codes(WIDE, 500))


def test_seven_bipolar_inputs_padded_to_eight_give_the_unpadded_scores(tmp_path):
    network = random_network([7, 5, 3], input_bits=1, weight_bits=1, activation_bits=1)
    design = fold(network.shape, [(2, 4), (2, 2)])
    assert design.layers[0].inputs == 8
    codes = np.array(list(product((0, 1), repeat=7)), np.uint8)
    first, last = network.layers
    expected = (codes @ first.weights >= first.thresholds[:, 0]) @ last.weights
    np.testing.assert_array_equal(simulate(network, design, tmp_path).outputs(codes), expected)


def test_ternary_activations_a_hidden_width_of_one_and_one_output(tmp_path):
    network = random_network([9, 1, 1], weight_bits=3, seed=1)
    network = altered(network, 0, thresholds=network.layers[0].thresholds[:, ::2])
    network = altered(network, 1, weights=np.int16([[-3]]))
    simulator = simulate(network, fold(network.shape, [(1, 2), (1, 1)]), tmp_path)
    codes = random_codes(network, 200)
    assert_exact(simulator, network, codes)
    assert set(simulator.outputs(codes)[:, 0]) == {0, -3, -6}


def test_a_single_layer_that_ends_in_thresholds(tmp_path):
    whole = random_network([10, 5, 1])
    network = replace(whole, layers=whole.layers[:1])
    network = replace(network, decoder=random_network([1, 5]).decoder)
    simulator = simulate(network, fold(network.shape, [(3, 2, 1)], board="ZCU104"), tmp_path)
    codes = random_codes(network, 100)
    np.testing.assert_array_equal(simulator.outputs(codes), network.outputs(codes))


def test_the_dsp_primitives_that_vivado_gets_give_the_same_scores(tmp_path):
    """Verilator takes FINN's behavioural branch. Here it takes the other, on Yosys' models."""
    models = find_tool("yosys").path.resolve().parent.parent / "share/yosys/xilinx/cells_sim.v"
    build = simulate(SMALL, SMALL_DESIGN, tmp_path).build
    folder = shutil.copytree(build.folder, tmp_path / "primitives")
    found = re.findall(
        r"^module (?:DSP48E1|LUT6_2)\b.*?^endmodule", models.read_text(), re.S | re.M
    )
    (folder / "models.v").write_text("\n".join(found))
    core = folder / "library/mvu.sv"
    text = core.read_text().replace("def VERILATOR", "def NOT_DEFINED")
    # Breaking the behavioural branch shows that it is not the one that runs.
    assert "assign\tpp = P3;" in text
    core.write_text(text.replace("assign\tpp = P3;", "assign\tpp = 0;"))
    primitives = replace(build, folder=folder, sources=("models.v", *build.sources))
    codes = random_codes(SMALL, 300)
    outputs = obtain_simulator(primitives).outputs(codes, stall_percent=30)
    np.testing.assert_array_equal(outputs, SMALL.outputs(codes))
