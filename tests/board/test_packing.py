import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwflow_board.packing import StreamFormat


def packed_with_python_integers(stream, row):
    values = [int(value) for value in row] + [0] * (stream.padded_values - stream.values)
    packed = b""
    for start in range(0, len(values), stream.lanes):
        lanes = values[start : start + stream.lanes]
        word = sum(v % 2**stream.bits << lane * stream.bits for lane, v in enumerate(lanes))
        packed += word.to_bytes((stream.lanes * stream.bits + 7) // 8, "little")
    return list(packed)


@pytest.mark.parametrize(
    ("stream", "values", "on_paper"),
    [
        # 011 000 111 100, the last value first
        (StreamFormat(4, 4, 3, 4, True), [-4, -1, 0, 3], [0b00111100, 0b0110]),
        (StreamFormat(4, 4, 3, 2, True), [-4, -1, 0, 3], [0b111100, 0b011000]),
        (StreamFormat(3, 4, 3, 4, False), [5, 2, 7], [0b11010101, 0b1]),
        # 0111111111111 1000000000000 1111111111111
        (StreamFormat(3, 3, 13, 3, True), [-1, -4096, 4095], [0xFF, 0x1F, 0x00, 0xFE, 0x3F]),
        (StreamFormat(2, 2, 13, 1, True), [-2, 300], [0xFE, 0x1F, 0x2C, 0x01]),
        # One more than float32 can hold
        (StreamFormat(1, 1, 26, 1, True), [2**24 + 1], [1, 0, 0, 1]),
    ],
)
def test_bytes_worked_out_on_paper(stream, values, on_paper):
    assert stream.pack(np.array([values])).tolist() == [on_paper]
    assert stream.unpack(np.array([on_paper], np.uint8)).tolist() == [values]


@settings(max_examples=300)
@given(
    bits=st.integers(1, 8) | st.integers(9, 48),
    lanes=st.integers(1, 20),
    beats=st.integers(1, 4),
    signed=st.booleans(),
    samples=st.integers(0, 3),
    order=st.sampled_from("CF"),
    seed=st.integers(0, 99),
)
def test_any_stream_equals_arithmetic(bits, lanes, beats, signed, samples, order, seed):
    rng = np.random.default_rng(seed)
    count = lanes * beats - int(rng.integers(lanes * beats)) * (seed % 2)
    stream = StreamFormat(count, lanes * beats, bits, lanes, signed)
    values = rng.integers(2**bits, size=(samples, count)) - signed * 2 ** (bits - 1)
    given_values = np.array(values, np.uint8 if bits <= 8 and not signed else int, order=order)
    packed = stream.pack(given_values)
    assert packed.dtype == np.uint8
    assert packed.tolist() == [packed_with_python_integers(stream, row) for row in values]
    assert np.array_equal(stream.unpack(packed), values)
    assert np.array_equal(given_values, values)


def test_padding_bits_of_a_beat_are_ignored():
    for signed in (False, True):
        stream = StreamFormat(1, 1, 13, 1, signed)
        assert stream.unpack(np.array([[5, 0xE0]], np.uint8)).tolist() == [[5]]
