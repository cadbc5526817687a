"""Widens a network to its design without changing a score."""

import numpy as np

from hwflow.hardware.design import Design, LayerFolding, sum_bound
from hwflow.network.integer import IntegerNetwork, Layer
from hwflow_board.encoding import InputQuantiser, ScoreDecoder
from hwflow_board.errors import InputError


def pad_network(network: IntegerNetwork, design: Design) -> IntegerNetwork:
    """The network as the RTL stores it. Padded inputs are code 0; padded scores are to be dropped.

    Codes are unsigned and a padded neuron never fires, so padding adds nothing to a real sum
    even where a one-bit weight cannot be zero.
    """
    if network.shape != design.shape:
        raise InputError(
            "The design was planned for a network of other widths or bit widths.",
            "Plan a design for this network's shape.",
        )
    layers = tuple(map(_pad_layer, network.layers, design.layers))
    edges = network.quantiser.edges
    if len(edges) > 1:
        edges = _pad(edges, (design.layers[0].inputs, edges.shape[1]), np.inf)
    decoder, scores = network.decoder, (design.layers[-1].outputs,)
    return IntegerNetwork(
        InputQuantiser(edges),
        layers,
        ScoreDecoder(*(_pad(x, scores, 0) for x in (decoder.shift, decoder.scale, decoder.offset))),
    )


def _pad_layer(layer: Layer, folding: LayerFolding) -> Layer:
    filler = -1 if folding.weight_bits == 1 else 0
    weights = _pad(layer.weights, (folding.inputs, folding.outputs), filler)
    if layer.thresholds is None:
        return Layer(weights, folding.weight_bits, None)
    bound = sum_bound(folding.shape)
    never = bound + 1
    thresholds = layer.thresholds.clip(-bound, never)
    size = (folding.outputs, 2**folding.output_bits - 1)
    return Layer(weights, folding.weight_bits, _pad(thresholds, size, never))


def _pad(array: np.ndarray, size: tuple[int, ...], filler: float) -> np.ndarray:
    extra = [(0, new - old) for new, old in zip(size, array.shape, strict=True)]
    return np.pad(array, extra, constant_values=filler)
