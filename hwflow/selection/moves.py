"""One move of the thermal walk: a layer loses two neurons, and two others gain one each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwflow.selection.spec import Scheme


@dataclass(frozen=True)
class Move:
    donor: int
    receivers: tuple[int, int]

    def apply(self, hidden: Sequence[int], times: int = 1) -> tuple[int, ...]:
        return tuple(
            width + times * (-2 if layer == self.donor else layer in self.receivers)
            for layer, width in enumerate(hidden)
        )

    def room(self, hidden: Sequence[int]) -> int:
        """How often the move can be made before the donor would have no neuron left."""
        return (hidden[self.donor] - 1) // 2


def choose_move(scheme: Scheme, beta: Sequence[float] | np.ndarray) -> Move:
    """`beta[p]` belongs to hidden layers p and p + 1; the larger it is, the colder they are.

    Past three layers, the donor is the hottest layer outside the coldest pair (cold-to-hot: the
    reverse). A layer's temperature is the mean over the pairs that it is in.
    """
    depth = len(beta) + 1
    if scheme == "middle-to-outer":
        return Move(depth // 2, (0, depth - 1))
    pull = np.array(beta) * (1 if scheme == "hot-to-cold" else -1)
    pair = int(pull.argmax())
    others = [layer for layer in range(depth) if layer not in (pair, pair + 1)]
    donor = min(others, key=lambda layer: pull[max(layer - 1, 0) : layer + 1].mean())
    return Move(donor, (pair, pair + 1))


def published_move(scheme: Scheme, depth: int) -> Move:
    """The move in the paper, whose networks grew warmer from the input to the output."""
    return choose_move(scheme, range(depth - 1, 0, -1))
