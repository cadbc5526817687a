"""The byte layout of the accelerator's two streams, which is FINN's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import gcd

import numpy as np


@dataclass(frozen=True)
class StreamFormat:
    """A sample is a run of beats. Each beat holds `lanes` values and is padded to whole bytes.

    Value 0 is in the lowest bits, bytes are little-endian, and signs are two's complement.
    """

    values: int
    padded_values: int  # a multiple of `lanes`; the values past `values` are zero
    bits: int
    lanes: int
    signed: bool

    @property
    def beats(self) -> int:
        return self.padded_values // self.lanes

    @property
    def beat_bytes(self) -> int:
        return -(-self.lanes * self.bits // 8)

    @property
    def sample_bytes(self) -> int:
        return self.beats * self.beat_bytes

    def pack(self, values: np.ndarray) -> np.ndarray:
        """uint8 (samples, sample_bytes) from integers (samples, values) that fit `bits`."""
        samples = len(values)
        beats = _padded(values, self.padded_values).reshape(samples * self.beats, self.lanes)
        if self.signed or self.bits > 8:
            words = np.ascontiguousarray(beats, "<i8")[..., None].view(np.uint8)
            bits = np.unpackbits(words, axis=2, count=self.bits, bitorder="little")
            packed = _squeeze(bits.reshape(len(beats), self.lanes * self.bits), 1)
        else:
            packed = _squeeze(np.ascontiguousarray(beats, np.uint8), self.bits)
        return packed[:, : self.beat_bytes].reshape(samples, self.sample_bytes)

    def unpack(self, packed: np.ndarray) -> np.ndarray:
        """int64 (samples, values) from uint8 (samples, sample_bytes)."""
        word, first_byte, bits_above = self._words
        # Read a word from each value's first byte, then shift its neighbours off both ends.
        starts = int(first_byte[-1]) + 1
        width = max(self.sample_bytes, starts + word.itemsize - 1)
        rows = np.ascontiguousarray(_padded(packed, width))
        words = np.ndarray((starts, len(rows)), word, rows.data, strides=(1, width))[first_byte]
        if self.bits < 8 * word.itemsize:
            words <<= bits_above
            words >>= 8 * word.itemsize - self.bits
        return words.astype(np.int64).T

    @cached_property
    def _words(self) -> tuple[np.dtype, np.ndarray, np.ndarray]:
        """The narrowest word that spans any value, its first byte for each, and the bits above."""
        beat, lane = np.divmod(np.arange(self.values), self.lanes)
        first_byte, first_bit = np.divmod(beat * self.beat_bytes * 8 + lane * self.bits, 8)
        size = next(size for size in (1, 2, 4, 8) if 8 * size >= first_bit.max() + self.bits)
        word = np.dtype(f"<{'i' if self.signed else 'u'}{size}")
        return word, first_byte, (8 * size - self.bits - first_bit[:, None]).astype(word)


def _padded(rows: np.ndarray, width: int) -> np.ndarray:
    if rows.shape[1] == width:
        return rows
    wider = np.zeros((len(rows), width), rows.dtype)
    wider[:, : rows.shape[1]] = rows
    return wider


def _squeeze(codes: np.ndarray, bits: int) -> np.ndarray:
    """Packs each row of codes, which have a byte each. A row may gain zero bytes at its end."""
    if bits == 8:
        return codes
    group = 8 // gcd(8, bits)  # the fewest codes that fill whole bytes
    groups, group_bytes = -(-codes.shape[1] // group), group * bits // 8
    words = _padded(codes, groups * group).reshape(-1)
    if bits == 1:
        return np.packbits(words, bitorder="little").reshape(len(codes), groups)
    # Join neighbours in ever wider words: each step moves a word's upper half down to the lower.
    while words.itemsize < group:
        half_bits, used_bits = 8 * words.itemsize, bits * words.itemsize
        words = words.view(f"<u{2 * words.itemsize}")
        surplus = words >> words.dtype.type(half_bits)
        surplus *= words.dtype.type(2**half_bits - 2**used_bits)
        words = np.subtract(words, surplus, out=surplus)
    if group_bytes == 1:
        return words.astype(np.uint8).reshape(len(codes), groups)
    used = words.view(np.uint8).reshape(-1, group)[:, :group_bytes]
    return used.reshape(len(codes), groups * group_bytes)
