"""Long chains of unlike LUT layers, so that one build of a tool covers many foldings."""

from dataclasses import replace

import numpy as np

from hwflow.network.integer import Layer
from tests.designs import fold
from tests.networks import random_network


def lut_chain(widths, foldings, input_bits, seed, board="Pynq-Z2"):
    """A network and its design. Each layer draws its own bit widths and weight memory."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(2**input_bits, size=(256, widths[0]))
    layers = []
    for index, outputs in enumerate(widths[1:], 2):
        weight_bits, activation_bits = rng.integers(1, 3, 2).tolist()
        values = [-1, 1] if weight_bits == 1 else [-1, 0, 1]
        layer = Layer(
            rng.choice(values, (codes.shape[1], outputs)).astype(np.int16), weight_bits, None
        )
        sums = codes @ layer.weights
        if index < len(widths):
            shares = np.linspace(0, 1, 2**activation_bits + 1)[1:-1]
            thresholds = np.ceil(np.quantile(sums, shares, axis=0).T).astype(np.int64)
            layer = replace(layer, thresholds=thresholds)
        layers.append(layer)
        codes = layer.activate(sums).astype(np.int64)
    network = replace(random_network([widths[0], widths[-1]], input_bits), layers=tuple(layers))
    design = fold(network.shape, foldings, board, kind="lut")
    memories = rng.choice(["distributed", "block"], len(layers), p=[0.7, 0.3]).tolist()
    styled = (replace(f, weight_memory=m) for f, m in zip(design.layers, memories, strict=True))
    return network, replace(design, layers=tuple(styled))
