"""What only imported models have must reach exact RTL too."""

import numpy as np

from hwflow.basics.budget import Budget
from hwflow.compiler.compile import compile_network
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.network.qonnx.reader import read_network
from hwflow.network.stimuli import generate_features
from hwflow.simulation.verilator import obtain_simulator
from tests.network.models import Graph


def test_nine_bit_weights_ternary_levels_and_a_quantised_output(tmp_path):
    graph = Graph(1, 5).quant(0.5, 8, signed=True)
    integers = graph.rng.integers(-128, 128, (5, 7))
    integers[0] = -128
    graph.then("MatMul", graph.weights(integers, 2**-6, bits=8, narrow=False)).norm(7, 30)
    graph.quant(1, 2, signed=True, narrow=True).dense(7, 2, 0.5, bits=1).quant(0.5, 3, signed=True)
    network = read_network(graph.save(tmp_path))
    assert [layer.weight_bits for layer in network.layers] == [9, 1]
    (tmp_path / "build").mkdir()
    design = plan_design(network.shape, TargetSpec(), Budget())
    simulator = obtain_simulator(compile_network(network, design, tmp_path / "build"))
    rows = generate_features(network, 300)
    scores = network.decoder.decode(simulator.outputs(network.quantiser.encode(rows)))
    assert len(np.unique(scores)) > 3
    assert np.array_equal(scores, graph.execute(rows))
