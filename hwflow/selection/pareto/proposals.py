"""New networks to try: at random, or near a good one. Each is shrunk until it can be built."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hwflow.selection.space import Space
from hwflow.selection.spec import BIT_KEYS, SearchSpec
from hwflow.training.spec import Candidate, ModelSpec

_SHRINKS = (1, 0.9, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0)
_SQUARED_SHARE = 1 / 4
_SMALLEST_SHARE = 1 / 8  # of the neuron limit, for a random network


@dataclass(frozen=True)
class Choices:
    """What is left free. One choice pins a quantity."""

    start: Candidate
    neurons: int
    depths: tuple[int, ...]
    shapes: tuple[tuple[int, ...], ...]  # if there are any, the only hidden widths allowed
    bits: dict[str, tuple[int, ...]]
    trades_loss: bool  # whether some networks take the squared loss, for its Rob

    @classmethod
    def of(cls, spec: SearchSpec, model: ModelSpec, space: Space) -> Self:
        bits = {}
        for key in BIT_KEYS:
            usual = getattr(space.start, key)
            free = (
                (usual,) if getattr(model, key) else (max(usual // 2, 1), usual, min(2 * usual, 8))
            )
            bits[key] = tuple(sorted(set(getattr(spec, key) or free)))
        nearest = {
            key: min(options, key=lambda option: abs(option - getattr(space.start, key)))
            for key, options in bits.items()
        }
        neurons = space.budget.neurons or sum(space.start.hidden) or sum(ModelSpec().hidden)
        start = replace(space.start, **nearest)  # type: ignore[arg-type]
        wants_rob = "robustness" in (spec.metric, *spec.objectives)
        trades_loss = wants_rob and not start.loss and space.recipe.loss == "cross-entropy"
        return cls(start, neurons, tuple(sorted(set(spec.depths))), spec.shapes, bits, trades_loss)

    def allow(self, hidden: tuple[int, ...]) -> bool:
        if self.shapes:
            return hidden in self.shapes
        return len(hidden) in self.depths and sum(hidden) <= self.neurons

    def uniform(self, depth: int) -> Candidate:
        return replace(self.start, hidden=(max(self.neurons // depth, 1),) * depth)

    def sample(self, rng: np.random.Generator) -> Candidate:
        """Half of the samples spend all the neurons. Their layers narrow toward the output."""
        bits = {key: int(rng.choice(options)) for key, options in self.bits.items()}
        if self.shapes:
            hidden = self.shapes[rng.integers(len(self.shapes))]
        else:
            share = _SMALLEST_SHARE ** max(rng.uniform(-1, 1), 0)
            layers = np.sort(rng.dirichlet(np.full(rng.choice(self.depths), 3)))[::-1]
            hidden = _spread(round(self.neurons * share), layers)
        loss = "squared" if self.trades_loss and rng.random() < _SQUARED_SHARE else self.start.loss
        return replace(self.start, hidden=hidden, loss=loss, **bits)  # type: ignore[arg-type]

    def mutate(self, parent: Candidate, rng: np.random.Generator) -> Candidate:
        """Changes the bit widths or the loss, the size or the depth, and jostles the widths."""
        change, other = rng.choice(["bits", "size", "depth"]), self.sample(rng)
        if change == "bits" or self.shapes:
            keys = [*BIT_KEYS, "loss"]
            key = str(rng.choice([*keys, "hidden"] if self.shapes else keys))
            if (child := replace(parent, **{key: getattr(other, key)})) != parent or self.shapes:
                return child
        neurons = sum(parent.hidden) * (rng.lognormal(0, 0.3) if change == "size" else 1)
        depth = len((other if change == "depth" else parent).hidden)
        layers = np.array([*parent.hidden, *parent.hidden[-1:] * depth][:depth], float)
        layers *= rng.lognormal(0, 0.25, depth)
        return replace(parent, hidden=_spread(min(round(neurons), self.neurons), layers))

    def shrinking(self, candidate: Candidate) -> Iterator[Candidate]:
        """The candidate, then ever narrower ones."""
        for share in _SHRINKS[:1] if self.shapes else _SHRINKS:
            neurons = round(share * sum(candidate.hidden))
            yield replace(candidate, hidden=_spread(neurons, candidate.hidden))


def _spread(neurons: int, shares: Sequence[float] | np.ndarray) -> tuple[int, ...]:
    """Widths of at least one, in these proportions, that add up to `neurons`."""
    neurons = max(neurons, len(shares))
    widths = np.maximum(neurons * np.array(shares) // sum(shares), 1).astype(int)
    while spare := neurons - widths.sum():
        widths[widths.argmax()] += np.sign(spare)
    return tuple(widths.tolist())
