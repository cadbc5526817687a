"""Seeded integer networks whose neurons really switch, for tests of every later stage."""

import numpy as np

from hwflow.basics.shape import NetworkShape
from hwflow.network.integer import IntegerNetwork, Layer
from hwflow_board.encoding import InputQuantiser, ScoreDecoder


def random_codes(network, samples, seed=0):
    """Input codes. They serve as features too: a random network's quantiser keeps them."""
    first = network.shape.layers[0]
    rng = np.random.default_rng(seed)
    return rng.integers(2**first.input_bits, size=(samples, first.inputs), dtype=np.uint8)


def random_network(widths, input_bits=2, weight_bits=2, activation_bits=2, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(2**input_bits, size=(256, widths[0]))
    layers = []
    for shape in NetworkShape.mlp(widths, input_bits, weight_bits, activation_bits).layers:
        top = 2 ** (weight_bits - 1) - 1
        values = np.arange(-top, top + 1) if top else [-1, 1]
        weights = rng.choice(values, (shape.inputs, shape.outputs)).astype(np.int16)
        sums, thresholds = codes @ weights, None
        if shape.activation_bits:
            shares = np.linspace(0, 1, 2**activation_bits + 1)[1:-1]
            thresholds = np.ceil(np.quantile(sums, shares, axis=0).T).astype(np.int64)
        layers.append(Layer(weights, weight_bits, thresholds))
        codes = layers[-1].activate(sums).astype(np.int64)
    edges = np.arange(1, 2**input_bits, dtype=np.float32)[None] - 0.5
    zeros = np.zeros(widths[-1])
    return IntegerNetwork(
        InputQuantiser(edges), tuple(layers), ScoreDecoder(zeros, zeros + 1, zeros)
    )
