"""A network's widths and bit widths: all that is known of it before training."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self


@dataclass(frozen=True)
class LayerShape:
    inputs: int
    outputs: int
    input_bits: int
    weight_bits: int
    activation_bits: int | None  # None: the layer sends its raw sums


@dataclass(frozen=True)
class NetworkShape:
    layers: tuple[LayerShape, ...]

    @classmethod
    def mlp(
        cls, widths: Sequence[int], input_bits: int, weight_bits: int, activation_bits: int
    ) -> Self:
        """From the widths of the input, each hidden layer and the output."""
        last = len(widths) - 2
        return cls(
            tuple(
                LayerShape(
                    inputs,
                    outputs,
                    activation_bits if index else input_bits,
                    weight_bits,
                    None if index == last else activation_bits,
                )
                for index, (inputs, outputs) in enumerate(pairwise(widths))
            )
        )

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.layers[0].inputs, *(layer.outputs for layer in self.layers))

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.widths[1:-1]

    @property
    def neurons(self) -> int:
        return sum(self.hidden)

    @property
    def weights(self) -> int:
        return sum(layer.inputs * layer.outputs for layer in self.layers)
