"""The counter tree and the memory layout, without any tool."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hwflow.hardware.lut_layer import memory
from hwflow.hardware.lut_layer.tree import plan_tree
from hwflow.network.integer import Layer
from tests.designs import fold
from tests.networks import random_network


@given(st.integers(1, 5000), st.integers(1, 8), st.integers(1, 2))
def test_trees_end_in_two_rows_with_few_luts_and_shallow_stages(simd, input_bits, weight_bits):
    tree = plan_tree(simd, input_bits, weight_bits)
    counters = [counters for level in tree.levels for counters in level.counters]
    assert max(tree.levels[-1].heights) <= 2
    assert all(each.ones + each.twos <= 6 for each in counters)
    # At best a LUT removes one bit, or half of one where it also forms three XNORs.
    ideal = simd * input_bits * (1 if weight_bits == 2 else 4 / 3)
    assert sum(each.copies * each.output_bits for each in counters) <= ideal + tree.bits
    stages = "".join(".|" if level.registered else "." for level in tree.levels).split("|")
    assert stages.pop() == ""
    assert max(map(len, stages)) <= 4


def test_memory_files_equal_those_worked_out_on_paper():
    (folding, _) = fold(
        random_network([4, 2, 1], 2, 2, 1).shape, [(1, 2), (1, 2)], kind="lut"
    ).layers
    weights = np.array([[1, 0], [-1, 0], [0, -1], [1, -1]], np.int16)
    layer = Layer(weights, 2, np.array([[2], [-7]]))
    files = memory.memory_files(
        folding, memory.weight_codes(folding, weights), memory.limits(folding, layer)
    )
    # Signs, then non-zero flags: 10 11, 00 00, 00 10, 11 11. Limits: 2 + 3, and -7 + 6 clipped.
    assert files == {"weights.dat": "b\n0\n2\nf\n", "limits.dat": "5\n0\n"}


@given(st.integers(1, 5), st.integers(1, 9), st.integers(1, 2), st.integers(1, 2))
def test_places_point_at_the_stored_values(pe, simd, weight_bits, activation_bits):
    shape = random_network([11, 7, 1], 2, weight_bits, activation_bits).shape
    folding = fold(shape, [(pe, simd), (1, 1)], kind="lut").layers[0]
    rng = np.random.default_rng(0)
    codes = rng.integers(2**weight_bits, size=(folding.inputs, folding.outputs))
    limits = rng.integers(
        2 ** memory.sum_bits(folding), size=(folding.outputs, 2**activation_bits - 1)
    )
    files = memory.memory_files(folding, codes, limits)
    for values, locate in ((codes, memory.weight_place), (limits, memory.limit_place)):
        for index, value in np.ndenumerate(values):
            place = locate(folding, *index)
            word = int(files[place.file].split()[place.word], 16)
            assert sum((word >> at & 1) << bit for bit, at in enumerate(place.positions)) == value
