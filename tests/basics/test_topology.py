import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from hwflow.basics.shape import NetworkShape
from hwflow.basics.topology import KINDS, Family, topology
from hwflow.cli.topology import topology as command
from hwflow_board.errors import InputError

sizes = st.integers(1, 2_000)
families = st.builds(Family, sizes, sizes, st.sampled_from(KINDS))
depths = st.integers(1, 12)


@pytest.mark.parametrize(("hidden", "weights"), [([], 9), ([10], 63), ([10] * 4, 393)])
def test_counts_equal_the_published_keras_summaries(hidden, weights):
    assert Family(2, 3).weights(hidden) == weights


@given(sizes, sizes, sizes, depths)
def test_counts_equal_the_published_formulas(inputs, outputs, width, depth):
    layers = depth + 1
    mlp = (layers - 2) * width**2 + (inputs + outputs + layers - 1) * width + outputs
    lstm = 4 * (2 * layers - 3) * width**2 + (4 * inputs + outputs + 4 * depth) * width + outputs
    assert Family(inputs, outputs).weights([width] * depth) == mlp
    assert Family(inputs, outputs, "lstm-keras").weights([width] * depth) == lstm


def test_counts_equal_pytorchs_parameters():
    from torch import nn

    def count(*modules):
        return sum(parameter.numel() for parameter in nn.ModuleList(modules).parameters())

    assert Family(5, 2).weights([7, 3]) == count(nn.Linear(5, 7), nn.Linear(7, 3), nn.Linear(3, 2))
    lstm = count(nn.LSTM(5, 7, num_layers=2), nn.LSTM(7, 3), nn.Linear(3, 2))
    assert Family(5, 2, "lstm-pytorch").weights([7, 7, 3]) == lstm


def test_the_count_without_biases_is_the_budgets():
    shape = NetworkShape.mlp([784, 72, 72, 48, 10], 1, 1, 1)
    assert Family(784, 10, "mlp-no-bias").weights(shape.hidden) == shape.weights == 65_568


@given(families, st.integers(2, 10**15), depths)
def test_inversion_is_exact_on_both_sides_of_a_width(family, width, depth):
    weights = family.weights([width] * depth)
    assert family.widest(weights, depth) == width
    assert family.widest(weights - 1, depth) == width - 1


@given(st.sampled_from(KINDS), st.integers(0, 3_000), depths)
def test_nearest_width_equals_brute_force(kind, weights, depth):
    family = Family(7, 3, kind)
    best = min(range(1, 400), key=lambda width: abs(family.weights([width] * depth) - weights))
    assert family.nearest(weights, depth) == best


def test_a_budget_below_one_neuron_a_layer_names_the_least_that_would_do():
    with pytest.raises(InputError, match="at least 9 weights, or use fewer layers"):
        Family(2, 1).widest(8, 3)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"weights": 100},
        {"hidden": [4], "weights": 100, "depths": [2]},
        {"hidden": [4, 0]},
        {"weights": 100, "depths": [0]},
        {"weights": 100, "depths": [10**12]},
        {"hidden": [4], "kind": "gru"},
    ],
)
def test_bad_questions_are_refused(arguments):
    with pytest.raises(InputError):
        topology(2, 1, **arguments)


def run(line):
    return CliRunner().invoke(command, ["--inputs", "2", "--outputs", "1", *line])


def test_the_command_narrows_a_deeper_network_to_equal_weights():
    assert json.loads(run(["--hidden", "64", "--depth", "2", "--json"]).output) == [
        {"kind": "mlp", "hidden": [64], "weights": 257},
        {"kind": "mlp", "hidden": [13, 13], "weights": 235},
    ]


@pytest.mark.parametrize("widths", ["3,3", "3-3", "3 3", "[3, 3]"])
def test_the_command_gives_both_lstm_counts(widths):
    _, keras, pytorch = run(["--hidden", widths, "--kind", "lstm"]).output.splitlines()
    assert keras.split() == ["lstm-keras", "2", "6", "160", "3-3"]
    assert pytorch.split() == ["lstm-pytorch", "2", "6", "184", "3-3"]


@pytest.mark.parametrize("widths", ["-3", "3.5", "3,,3", "3,-3", "wide"])
def test_the_command_refuses_what_is_no_list_of_widths(widths):
    result = run([f"--hidden={widths}"])
    assert result.exit_code == 2
    assert "not a list of whole numbers" in result.output
