"""Builds a design's simulator before its network exists, as the RTL holds no weights."""

import tempfile
from pathlib import Path

import numpy as np

from hwflow.basics.shape import LayerShape
from hwflow.basics.store import Store
from hwflow.compiler.compile import compile_network
from hwflow.hardware.design import Design
from hwflow.network.integer import IntegerNetwork, Layer
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.encoding import InputQuantiser, ScoreDecoder


def build_ahead(design: Design, store: Store) -> Path:
    """The executable that `obtain_simulator` will then find for any network of this design."""
    shapes = design.shape.layers
    edges, units = np.zeros((1, 2 ** shapes[0].input_bits - 1)), np.ones(shapes[-1].outputs)
    blank = IntegerNetwork(
        InputQuantiser(edges.astype(np.float32)),
        tuple(map(_blank_layer, shapes)),
        ScoreDecoder(units, units, units),
    )
    # hwflow may exit, and so remove the folder, while FINN still writes into it.
    with tempfile.TemporaryDirectory(prefix="hwflow-ahead-", ignore_cleanup_errors=True) as folder:
        return obtain_simulator(compile_network(blank, design, Path(folder)), store).executable


def _blank_layer(shape: LayerShape) -> Layer:
    weights, bits = np.ones((shape.inputs, shape.outputs), np.int16), shape.activation_bits
    thresholds = np.zeros((shape.outputs, 2**bits - 1), np.int64) if bits else None
    return Layer(weights, shape.weight_bits, thresholds)
