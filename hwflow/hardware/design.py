"""The plan of an accelerator. It fixes every width and depth of the RTL before training.

Each layer is a chain of streams:

    FIFO -> matrix unit -> converter -> thresholds -> converter (to the next layer's SIMD)

A converter stands only where the lanes differ. A layer that sends raw sums has no thresholds.
A LUT layer is one unit that holds its weights and thresholds. Pinned lanes may need a last
converter that would stall the layer, and then a second FIFO stands in front of it.
"""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from hwflow.basics.boards import BOARDS, Board
from hwflow.basics.shape import LayerShape, NetworkShape

Kind = Literal["dsp", "lut"]  # FINN's MVAU_rtl, or hwflow's LUT layer
Memory = Literal["distributed", "block"]  # FINN's names for LUTs and block RAM

DSP_PORT_BITS = {"xc7": 25, "xcup": 27}

THRESHOLD_BLOCK_DEPTH = 512
"""With block memory for thresholds, only the search stages this deep or deeper use it."""


def possible_kinds(shape: LayerShape) -> tuple[Kind, ...]:
    """The LUT layer takes weights and activations of at most two bits."""
    return ("dsp", "lut") if max(shape.weight_bits, shape.activation_bits or 0) <= 2 else ("dsp",)


def stored_bits(kind: Kind, bits: int) -> int:
    """The width of a weight or an input in the RTL: FINN's matrix unit needs at least two bits."""
    return max(bits, 2) if kind == "dsp" else bits


def sum_bound(shape: LayerShape) -> int:
    """No weights and inputs of this shape give a sum of greater magnitude."""
    return shape.inputs * max((1 << shape.weight_bits - 1) - 1, 1) * ((1 << shape.input_bits) - 1)


def accumulator_bits(kind: Kind, shape: LayerShape) -> int:
    """The signed width of sums and thresholds.

    It has room for a weight upset to the most negative code, and so for a threshold out of reach.
    """
    largest = sum_bound(shape) + (1 << shape.input_bits) - 1
    product_bits = stored_bits(kind, shape.weight_bits) + stored_bits(kind, shape.input_bits)
    return max(largest.bit_length() + 1, product_bits)


def dsp_lanes(family: str, shape: LayerShape) -> int:
    """How many neurons share a DSP slice: FINN packs their weights into its wide port."""
    weight_bits, input_bits = (stored_bits("dsp", n) for n in (shape.weight_bits, shape.input_bits))
    return 1 + (DSP_PORT_BITS[family] - weight_bits) // (weight_bits + input_bits - 1)


@dataclass(frozen=True)
class LayerFolding:
    """One layer: each cycle it multiplies `simd` inputs by the weights of `pe` neurons.

    The optimiser fills the counts with arrays, to weigh many foldings at once.
    """

    shape: LayerShape  # before padding
    kind: Kind
    inputs: int  # padded: a multiple of `simd`, and the previous layer's `outputs`
    outputs: int  # padded: a multiple of `pe`
    pe: int
    simd: int
    output_bits: int  # of each value sent on: the next layer's `input_bits`, or a whole sum
    threshold_pe: int | None  # divides `pe`, and equals a LUT layer's; None for raw sums
    weight_memory: Memory = "distributed"
    threshold_memory: Memory = "distributed"
    fifo_depth: int = 0  # beats, in front of the matrix unit; 0: no FIFO
    output_fifo_depth: int = 0  # beats, in front of a converter that would stall the layer

    @property
    def input_bits(self) -> int:
        """Unsigned."""
        return stored_bits(self.kind, self.shape.input_bits)

    @property
    def weight_bits(self) -> int:
        """Two's complement; a single bit stands for -1 or +1."""
        return stored_bits(self.kind, self.shape.weight_bits)

    @property
    def accumulator_bits(self) -> int:
        """Two's complement, for sums and thresholds alike."""
        return accumulator_bits(self.kind, self.shape)

    @property
    def input_beats(self) -> int:
        return self.inputs // self.simd

    @property
    def passes(self) -> int:
        """How often the matrix unit goes over one sample's inputs."""
        return self.outputs // self.pe

    @property
    def cycles(self) -> int:
        """For each sample, in the matrix unit."""
        return self.input_beats * self.passes

    @property
    def output_lanes(self) -> int:
        return self.pe if self.threshold_pe is None else self.threshold_pe

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "shape": LayerShape(**stored["shape"])})


@dataclass(frozen=True)
class Design:
    board_name: str
    clock_mhz: float
    layers: tuple[LayerFolding, ...]

    @property
    def board(self) -> Board:
        return BOARDS[self.board_name]

    @property
    def shape(self) -> NetworkShape:
        return NetworkShape(tuple(layer.shape for layer in self.layers))

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "layers": [asdict(layer) for layer in self.layers]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        layers = tuple(map(LayerFolding.from_json, stored["layers"]))
        return cls(stored["board_name"], stored["clock_mhz"], layers)
