import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwflow_board.encoding import InputQuantiser


@settings(max_examples=200)
@given(
    count=st.sampled_from([1, 2, 3, 15, 16, 255]),
    rows=st.sampled_from([1, 4]),
    span=st.sampled_from([(0, 255), (-300, 600), (300, 400), (-9, 0), (0, 4)]),
    dtype=st.sampled_from([np.uint8, np.float32]),
    seed=st.integers(0, 99),
)
def test_a_code_counts_the_edges_reached(count, rows, span, dtype, seed):
    halves = np.random.default_rng(seed).integers(2 * span[0], 2 * span[1], (rows, count))
    edges = np.sort(halves / 2).astype(np.float32)
    features = np.repeat(np.arange(256), 4).reshape(256, 4).astype(dtype)
    codes = InputQuantiser(edges).encode(features)
    assert codes.dtype == np.uint8
    assert np.array_equal(codes, (features[..., None].astype(float) >= edges).sum(axis=2))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_infinite_edges_are_always_or_never_reached(dtype):
    quantiser = InputQuantiser(np.array([[-np.inf, 7, np.inf]], np.float32))
    assert quantiser.encode(np.array([[0, 6, 7, 255]], dtype)).tolist() == [[1, 1, 2, 2]]


def test_eight_bit_pixels_are_not_copied():
    pixels = np.arange(256, dtype=np.uint8)[None]
    assert InputQuantiser(np.arange(0.5, 255, dtype=np.float32)[None]).encode(pixels) is pixels
