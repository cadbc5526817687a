"""Weights from widths and widths from weights, in exact integers.

The counts follow Nowaczyk's equal-weight method. A depth is a number of hidden layers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt
from typing import Literal, get_args

from hwflow_board.errors import InputError

Kind = Literal["mlp", "mlp-no-bias", "lstm-keras", "lstm-pytorch"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MAX_DEPTH = 1_000


@dataclass(frozen=True)
class Family:
    """All networks of one kind between given inputs and outputs. The output layer is dense."""

    inputs: int
    outputs: int
    kind: Kind = "mlp"

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"{self.kind!r} is no kind of network.", f"Use {', '.join(KINDS)}.")
        _require_positive("inputs and outputs", (self.inputs, self.outputs))

    def weights(self, hidden: Sequence[int]) -> int:
        """The trainable weights of the network with these hidden widths."""
        _require_positive("hidden widths", hidden)
        return self._count(hidden)

    def widest(self, weights: int, depth: int) -> int:
        """The largest width at which `depth` equal hidden layers have at most `weights` weights."""
        if not 1 <= depth <= MAX_DEPTH:
            raise InputError(
                f"A width cannot be found for {depth} hidden layers.",
                f"Give a depth from 1 to {MAX_DEPTH:,}.",
            )
        # The count is a u^2 + b u + c in the width u, so three points give its coefficients.
        c, at_one, at_two = (self._count([width] * depth) for width in range(3))
        if weights < at_one:
            raise InputError(
                f"{weights:,} weights are too few for depth {depth}: "
                f"one neuron in each hidden layer already takes {at_one:,}.",
                f"Allow at least {at_one:,} weights"
                + (", or use fewer layers." if depth > 1 else "."),
            )
        a = (at_two - 2 * at_one + c) // 2
        b = at_one - a - c
        if a == 0:
            return (weights - c) // b
        return (isqrt(b * b + 4 * a * (weights - c)) - b) // (2 * a)

    def nearest(self, weights: int, depth: int) -> int:
        """The width at which `depth` equal hidden layers come closest to `weights` weights."""
        below = self.widest(max(weights, self.weights([1] * depth)), depth)
        return min(below, below + 1, key=lambda width: abs(self.weights([width] * depth) - weights))

    def _count(self, hidden: Sequence[int]) -> int:
        widths = [self.inputs, *hidden]
        bias = int(self.kind != "mlp-no-bias")
        output = (widths[-1] + bias) * self.outputs
        if self.kind.startswith("mlp"):
            return output + sum((fan_in + bias) * units for fan_in, units in pairwise(widths))
        # Each of four gates sees the layer's input and its state. PyTorch gives both a bias.
        biases = 2 if self.kind == "lstm-pytorch" else 1
        return output + sum(
            4 * (fan_in + units + biases) * units for fan_in, units in pairwise(widths)
        )


@dataclass(frozen=True)
class Topology:
    kind: Kind
    hidden: tuple[int, ...]
    weights: int


def topology(
    inputs: int,
    outputs: int,
    *,
    hidden: Sequence[int] | None = None,
    weights: int | None = None,
    depths: Sequence[int] = (),
    kind: Kind = "mlp",
) -> list[Topology]:
    """The network with these `hidden` widths, then the widest uniform one at each of `depths`.

    Those have at most `weights` weights, or at most as many as `hidden` has.
    """
    family = Family(inputs, outputs, kind)
    shapes = []
    if hidden is not None and weights is None:
        shapes, weights = [tuple(hidden)], family.weights(hidden)
    elif hidden is not None or weights is None or not depths:
        raise InputError(
            "The calculator needs either hidden widths, or a number of weights and a depth.",
            "Give --hidden 64,64,64, or --weights 60000 --depth 3.",
        )
    shapes += [(family.widest(weights, depth),) * depth for depth in depths]
    return [Topology(kind, shape, family.weights(shape)) for shape in dict.fromkeys(shapes)]


def spell(widths: Sequence[int]) -> str:
    """Widths as people write them: 64-64-64."""
    return "-".join(map(str, widths))


def _require_positive(what: str, counts: Sequence[int]) -> None:
    if any(count < 1 for count in counts):
        raise InputError(
            f"The {what} are {', '.join(map(str, counts))}.", "Each must be at least 1."
        )
