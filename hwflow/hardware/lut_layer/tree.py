"""Plans the tree of counters that adds one neuron's products for one beat.

The bits to add stand in columns by their power of two. A counter takes at most six of them, so
each bit of its count is one LUT. Levels of counters bring every column down to two bits, and a
carry chain adds those two rows.
"""

from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import NamedTuple

MAX_LUT_LEVELS = 4
"""The deepest logic between two registers, other than one carry chain."""

# Bits taken from a column and from the next; those that remove most bits for a LUT come first.
_SHAPES = ((5, 1), (5, 0), (3, 2), (3, 0))


class Counters(NamedTuple):
    """`copies` equal counters, each of `ones` bits of `column` and `twos` bits of the next."""

    column: int
    ones: int
    twos: int
    copies: int

    @property
    def output_bits(self) -> int:
        return (self.ones + 2 * self.twos).bit_length()


@dataclass(frozen=True)
class Level:
    """One LUT deep. Bits that no counter takes pass through."""

    counters: tuple[Counters, ...]
    heights: tuple[int, ...]  # of the columns that leave the level
    registered: bool


@dataclass(frozen=True)
class Tree:
    levels: tuple[Level, ...]  # the first also forms the products

    @property
    def bits(self) -> int:
        """The width of the total."""
        return len(self.levels[-1].heights)

    @property
    def has_adder(self) -> bool:
        return max(self.levels[-1].heights) > 1

    @property
    def latency_cycles(self) -> int:
        return sum(level.registered for level in self.levels) + self.has_adder


@cache
def plan_tree(simd: int, input_bits: int, weight_bits: int) -> Tree:
    bits = (simd * (2**input_bits - 1)).bit_length()
    heights = (simd,) * input_bits + (0,) * (bits - input_bits)
    # Three products of one-bit weights fit a LUT; one product of a ternary weight half fills it.
    fused = simd // 3 if weight_bits == 1 else 0
    plans = [tuple(Counters(column, 3, 0, fused) for column in range(input_bits) if fused)]
    columns = [_heights_after(heights, plans[0])]
    while max(columns[-1]) > 2:
        plans.append(_choose_counters(columns[-1]))
        columns.append(_heights_after(columns[-1], plans[-1]))
    stages = ceil(len(plans) / MAX_LUT_LEVELS)
    stage_ends = {ceil(len(plans) * (stage + 1) / stages) - 1 for stage in range(stages)}
    return Tree(
        tuple(
            Level(counters, heights, registered=index in stage_ends)
            for index, (counters, heights) in enumerate(zip(plans, columns, strict=True))
        )
    )


def _choose_counters(heights: tuple[int, ...]) -> tuple[Counters, ...]:
    """Six-bit counters where they fit; wasteful ones only where a column would not halve."""
    goal = max(2, (max(heights) + 1) // 2)
    left = [height % 6 for height in heights] + [0]
    chosen = [Counters(column, 6, 0, height // 6) for column, height in enumerate(heights)]
    for column in range(len(heights)):
        if _heights_after(heights, tuple(chosen))[column] > goal:
            for ones, twos in _SHAPES:
                if left[column] >= ones and left[column + 1] >= twos:
                    chosen.append(Counters(column, ones, twos, 1))
                    left[column + 1] -= twos
                    break
    return tuple(counters for counters in chosen if counters.copies)


def _heights_after(heights: tuple[int, ...], level: tuple[Counters, ...]) -> tuple[int, ...]:
    """Carries past the last column are dropped: the total is too small to set them."""
    after = [*heights, 0, 0]
    for counters in level:
        after[counters.column] -= counters.ones * counters.copies
        after[counters.column + 1] -= counters.twos * counters.copies
        for bit in range(counters.output_bits):
            after[counters.column + bit] += counters.copies
    return tuple(after[: len(heights)])
