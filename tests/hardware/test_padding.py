import itertools
from dataclasses import replace

import numpy as np
import pytest

from hwflow.hardware.padding import pad_network
from hwflow.network.integer import Layer
from hwflow_board.encoding import InputQuantiser
from hwflow_board.errors import InputError
from tests.designs import fold
from tests.networks import random_codes, random_network


def padded_outputs(network, design, codes):
    widened = np.pad(codes, [(0, 0), (0, design.layers[0].inputs - codes.shape[1])])
    return pad_network(network, design).outputs(widened)[:, : network.shape.widths[-1]]


@pytest.mark.parametrize("kind", ["dsp", "lut"])
def test_seven_bipolar_inputs_padded_to_eight_keep_every_score(kind):
    network = random_network([7, 5, 3], 1, 1, 1)
    design = fold(network.shape, [(4, 8), (2, 2)], kind=kind)
    codes = np.array(list(itertools.product([0, 1], repeat=7)), np.uint8)
    assert [(layer.inputs, layer.outputs) for layer in design.layers] == [(8, 8), (8, 4)]
    assert np.array_equal(padded_outputs(network, design, codes), network.outputs(codes))


@pytest.mark.parametrize("seed", range(20))
def test_padding_changes_no_score(seed):
    rng = np.random.default_rng(seed)
    widths = rng.integers(1, 20, rng.integers(2, 6)).tolist()
    network = random_network(widths, *rng.integers(1, 9, 3).tolist(), seed=seed)
    design = fold(network.shape, rng.integers(1, 8, (len(widths) - 1, 2)).tolist())
    codes = random_codes(network, 100)
    assert np.array_equal(padded_outputs(network, design, codes), network.outputs(codes))


@pytest.mark.parametrize("weight", [-7, 7])
def test_the_largest_sums_and_thresholds_out_of_reach_fit_the_accumulator(weight):
    network = random_network([9, 2, 1], 3, 4, 1)
    extreme = Layer(np.full((9, 2), weight, np.int16), 4, np.array([[-(10**9)], [10**9]]))
    network = replace(network, layers=(extreme, network.layers[1]))
    design = fold(network.shape, [(3, 1), (1, 1)])
    stored, codes = pad_network(network, design).layers[0], np.full((1, 9), 7)
    sums = stored.accumulate(codes)
    half = 2 ** (design.layers[0].accumulator_bits - 1)
    assert max(np.abs(sums).max(), np.abs(stored.thresholds).max()) < half
    assert stored.activate(sums).tolist() == [[1, 0, 0]]


def test_a_padded_feature_encodes_as_zero():
    network = random_network([3, 2])
    network = replace(network, quantiser=InputQuantiser(network.quantiser.edges.repeat(3, axis=0)))
    padded = pad_network(network, fold(network.shape, [(1, 4)]))
    assert padded.quantiser.encode(np.full((1, 4), 9.0)).tolist() == [[3, 3, 3, 0]]


def test_a_design_for_another_network_is_refused():
    design = fold(random_network([4, 2]).shape, [(1, 1)])
    with pytest.raises(InputError, match="other widths"):
        pad_network(random_network([4, 3]), design)
