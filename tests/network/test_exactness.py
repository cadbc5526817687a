"""The integer network against qonnx execution and Brevitas, where rounding and ranges bite."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwflow.hardware.padding import pad_network
from hwflow.network.qonnx.reader import read_network
from hwflow_board.metrics import predictions
from tests.designs import fold
from tests.network.models import Graph

ROUNDINGS = ["ROUND", "FLOOR", "CEIL", "UP", "DOWN", "HALF_UP", "HALF_DOWN"]


def exact_network(graph, rows, folder):
    network = read_network(graph.save(folder))
    rows = np.asarray(rows, np.float32)
    np.testing.assert_allclose(network.scores(rows), graph.execute(rows), rtol=1e-5, atol=1e-5)
    return network


def all_rows(values, width):
    return np.array(list(itertools.product(values, repeat=width)), np.float32)


def every_sum():
    """Two 6-bit inputs weighted 1 and 64 give each neuron every sum from 0 to 4,095."""
    graph = Graph(1, 2).quant(1, 6)
    return graph.then("MatMul", graph.weights([[1] * 6, [64] * 6], bits=8)), all_rows(range(64), 2)


def test_each_threshold_and_its_neighbours_give_the_level_of_brevitas(tmp_path):
    import torch

    from hwflow.training.export import export_module

    from brevitas import nn  # isort: skip

    torch.manual_seed(0)
    const = {"scaling_impl_type": "const"}
    linear = nn.QuantLinear(
        2, 6, bias=False, weight_scaling_impl_type="const", weight_scaling_const=127
    )
    norm = torch.nn.BatchNorm1d(6)
    module = torch.nn.Sequential(
        nn.QuantReLU(bit_width=6, scaling_init=63, **const),
        linear,
        norm,
        nn.QuantReLU(bit_width=4, scaling_init=2.3, **const),
    ).eval()
    with torch.no_grad():
        linear.weight.copy_(torch.tensor([[1.0, 64.0]] * 6))
        norm.running_mean.uniform_(1800, 2200)
        norm.running_var.fill_(500**2)
        norm.weight.copy_(torch.tensor([1, -1, 0.9, -1.7, 30, -300]))
        norm.bias.normal_(1, 0.3)
        rows = all_rows(range(64), 2)
        expected = module(torch.from_numpy(rows)).numpy()
    export_module(module, 2, tmp_path / "model.onnx")
    network = read_network(tmp_path / "model.onnx")
    (layer,) = network.layers
    sums = layer.accumulate(network.quantiser.encode(rows))
    for step in (-1, 0, 1):
        assert all(np.isin(t + step, sums[:, n]).all() for n, t in enumerate(layer.thresholds))
    np.testing.assert_allclose(network.scores(rows), expected, atol=1e-5)


def test_batch_norm_gains_of_any_sign_and_neurons_that_never_switch(tmp_path):
    graph, rows = every_sum()
    gains, biases = [-1.5, 0, 1e-12, -1e-12, 1, 1], [0.3, 0.6, 0.25, 0.25, -1e6, 1e6]
    graph.then("BatchNormalization", gains, biases, [2e3] * 6, [1e6] * 6).then("Relu").quant(0.5, 2)
    network = exact_network(graph, rows, tmp_path)
    levels = network.outputs(network.quantiser.encode(rows))
    used = [sorted(set(column)) for column in levels.T.tolist()]
    assert used == [[0, 1, 2, 3], [1], [0], [0], [0], [3]]
    assert np.all(np.diff(network.layers[0].thresholds) >= 0)
    assert np.abs(network.layers[0].thresholds).max() <= 4096


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_power_of_two_scales_without_batch_norm_land_on_ties(rounding, tmp_path):
    graph = Graph(1, 3).quant(0.5, 3, signed=True, rounding=rounding).dense(3, 5, 0.25)
    graph.quant(0.25, 5, signed=True, rounding=rounding).dense(5, 4, 0.125)
    graph.then("Relu").quant(0.0625, 6, rounding=rounding).dense(4, 3, 0.5)
    exact_network(graph, all_rows(np.arange(-2.25, 2.25, 0.25), 3), tmp_path)


@pytest.mark.parametrize("rounding", ["ROUND", "FLOOR"])
def test_each_input_edge_is_exact_to_the_last_float(rounding, tmp_path):
    graph = Graph(1, 3).then("Mul", [0.7, -1.3, 1e-3]).then("Add", [0.1, 0.2, -0.3])
    graph.quant(0.11, 4, signed=True, rounding=rounding).then("MatMul", graph.weights(np.eye(3)))
    edges = read_network(graph.save(tmp_path)).quantiser.edges.T
    below = np.nextafter(edges, np.float32(-np.inf))
    network = exact_network(graph, np.vstack([below, edges]), tmp_path)
    assert np.all(network.quantiser.encode(edges) == network.quantiser.encode(below) + 1)


def test_the_largest_sums_of_both_signs_do_not_overflow(tmp_path):
    graph, weights = Graph(1, 784).quant(1, 8), np.array([[127, -128]] * 783 + [[126, -127]])
    graph.then("MatMul", graph.weights(weights, bits=8, narrow=False))
    network = read_network(graph.save(tmp_path))
    assert network.layers[0].weight_bits == 9
    rows = np.full((2, 784), 255, np.float32)
    rows[1, 0] = 254
    assert np.array_equal(network.scores(rows), rows.astype(int) @ weights)


def test_seven_bipolar_inputs_padded_to_eight_keep_their_scores(tmp_path):
    graph = Graph(1, 7).then("BipolarQuant", 1.0).dense(7, 5, bits=1).norm(5, 2)
    graph.then("BipolarQuant", 1.0).dense(5, 3, bits=1)
    rows = all_rows([-1, 1], 7)
    network = exact_network(graph, rows, tmp_path)
    assert {(x.input_bits, x.weight_bits) for x in network.shape.layers} == {(1, 1)}
    for kind in ("dsp", "lut"):
        padded = pad_network(network, fold(network.shape, [(2, 8), (1, 2)], kind=kind))
        codes = np.pad(network.quantiser.encode(rows), ((0, 0), (0, 1)))
        assert np.array_equal(padded.decoder.decode(padded.outputs(codes)), graph.execute(rows))


def test_ternary_levels_weights_of_one_sign_a_width_of_one_and_one_output(tmp_path):
    graph = Graph(1, 4).quant(1, 2, signed=True, narrow=True)
    graph.then("MatMul", graph.weights([[-1], [-2], [-3], [-1]], 0.3)).norm(1, 1, [1])
    graph.quant(1, 2, signed=True, narrow=True).then("MatMul", graph.weights([[2]], 0.7))
    rows = all_rows([-1, 0, 1], 4)
    network = exact_network(graph, rows, tmp_path)
    assert network.shape.widths == (4, 1, 1)
    assert len(np.unique(network.scores(rows))) == 3


def test_scores_that_tie_in_the_model_stay_tied_and_the_lowest_index_wins(tmp_path):
    graph = Graph(1, 6).then("BipolarQuant", 1.0)
    integers = graph.rng.integers(-2, 3, (6, 5)) * [1, 3, 1, 2, 1]
    graph.then("MatMul", graph.weights(integers)).then("Sub", 0.37).then("Div", 17.3)
    rows = all_rows([-1, 1], 6)
    sums = rows @ integers
    assert np.any(np.sum(sums == sums.max(axis=1, keepdims=True), axis=1) > 1)
    scores = exact_network(graph, rows, tmp_path).scores(rows)
    assert np.array_equal(scores[:, :, None] == scores[:, None], sums[:, :, None] == sums[:, None])
    assert np.array_equal(predictions(scores), sums.argmax(axis=1))


@settings(max_examples=20)
@given(
    widths=st.lists(st.integers(1, 9), min_size=2, max_size=5),
    bits=st.tuples(*[st.integers(1, 8)] * 3),
    signed=st.booleans(),
    seed=st.integers(0, 999),
)
def test_random_networks_equal_qonnx_execution(widths, bits, signed, seed, tmp_path_factory):
    """Scales are powers of two, so that float32 execution is itself exact."""
    input_bits, weight_bits, activation_bits = bits
    graph = Graph(1, widths[0], seed=seed).quant(2.0 ** (2 - input_bits), input_bits, signed)
    for inputs, outputs in itertools.pairwise(widths[:-1]):
        scales = 2.0 ** (graph.rng.integers(2, size=outputs) - weight_bits)
        graph.dense(inputs, outputs, scales, weight_bits).norm(outputs, 1.3)
        graph.quant(2.0 ** (2 - activation_bits), activation_bits, signed)
    graph.dense(*widths[-2:], 0.25, weight_bits).norm(widths[-1], 50)
    rows = graph.rng.normal(0, 2, (200, widths[0]))
    network = exact_network(graph, rows, tmp_path_factory.mktemp("model"))
    assert network.shape == network.shape.mlp(widths, *bits)
