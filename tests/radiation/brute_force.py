"""A slow, literal model of the RTL, written apart from the campaign, as its oracle."""

import numpy as np

from hwflow.hardware.design import DSP_PORT_BITS, dsp_lanes
from hwflow.hardware.lut_layer import memory as lut_memory
from hwflow.hardware.padding import pad_network


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


class Memories:
    """words[layer]["weights"] is (neuron, input); words[layer]["thresholds"] (neuron, index)."""

    def __init__(self, network, design):
        self.design, self.network, self.words, self.widths = design, network, [], []
        for layer, folding in zip(pad_network(network, design).layers, design.layers, strict=True):
            if folding.kind == "lut":
                weights = lut_memory.weight_codes(folding, layer.weights)
                thresholds, bits = lut_memory.limits(folding, layer), lut_memory.sum_bits(folding)
            else:
                weights, bits = layer.weights % 2**folding.weight_bits, folding.accumulator_bits
                none = np.zeros((folding.outputs, 0), int)
                thresholds = (none if layer.thresholds is None else layer.thresholds) % 2**bits
            self.words.append({"weights": weights.T.astype(int), "thresholds": thresholds.copy()})
            self.widths.append({"weights": folding.weight_bits, "thresholds": bits})

    def flip(self, layer, memory, neuron, index, bit):
        self.words[layer][memory][neuron, index] ^= 1 << bit

    def bits(self):
        for layer, memories in enumerate(self.words):
            for memory, words in memories.items():
                for place in np.ndindex(*words.shape, self.widths[layer][memory]):
                    yield layer, memory, *place

    def bits_by_address(self):
        """Addresses run through a layer's weights by input, then its thresholds by neuron."""

        def address(bit):
            layer, memory, neuron, index, position = bit
            word = (0, index, neuron) if memory == "weights" else (1, neuron, index)
            return layer, *word, position

        return sorted(self.bits(), key=address)

    def outputs(self, codes):
        x = np.pad(codes.astype(int), ((0, 0), (0, self.design.layers[0].inputs - codes.shape[1])))
        for folding, words in zip(self.design.layers, self.words, strict=True):
            if folding.kind == "lut":
                x = lut_memory.respond(folding, words["weights"].T, words["thresholds"], x)
            else:
                x = self._dsp_layer(folding, words, x)
        return x[:, : self.network.shape.widths[-1]]

    def _dsp_layer(self, folding, words, x):
        bits, family = folding.accumulator_bits, self.design.board.family
        weights = signed(words["weights"], folding.weight_bits)
        lanes, port = dsp_lanes(family, folding.shape), DSP_PORT_BITS[family]
        # A DSP's weights are added into one signed word, the last of them flush with its top.
        spacing = folding.weight_bits + folding.input_bits - 1
        for turn in range(0, folding.outputs, folding.pe):
            for first in range(turn, turn + folding.pe, lanes):
                group = weights[first : min(first + lanes, turn + folding.pe)]
                shifts = port - folding.weight_bits - spacing * np.arange(len(group))[::-1]
                word = (group << shifts[:, None]).sum(axis=0)
                group[-1] += (signed(word, port) - word) >> shifts[-1]
        sums = signed(x @ weights.T, bits)
        if folding.shape.activation_bits is None:
            return sums
        thresholds, levels = signed(words["thresholds"], bits), np.zeros_like(sums)
        for stage in reversed(range(folding.output_bits)):
            probe = thresholds[np.arange(folding.outputs), levels + 2**stage - 1]
            levels += (probe <= sums) << stage
        return levels
