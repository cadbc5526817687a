"""The byte layout of the accelerator's two streams, which is FINN's."""

from __future__ import annotations

from dataclasses import dataclass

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
        if self.signed or self.bits > 8:
            words = values.astype("<i8")[..., None].view(np.uint8)
            return self._pack_bits(np.unpackbits(words, axis=2, count=self.bits, bitorder="little"))
        codes = np.ascontiguousarray(values, np.uint8)
        if 8 % self.bits:
            return self._pack_bits(
                np.unpackbits(codes[..., None], axis=2, count=self.bits, bitorder="little")
            )
        beats = _padded(codes, self.padded_values).reshape(len(codes), self.beats, self.lanes)
        slots = _padded(beats, self.beat_bytes * 8 // self.bits)
        return _squeeze(slots.reshape(-1), self.bits).reshape(len(codes), self.sample_bytes)

    def unpack(self, packed: np.ndarray) -> np.ndarray:
        """int64 (samples, values) from uint8 (samples, sample_bytes)."""
        beat, lane = np.divmod(np.arange(self.values), self.lanes)
        first_byte, first_bit = np.divmod(beat * self.beat_bytes * 8 + lane * self.bits, 8)
        # Read eight bytes from each value's first, then shift its neighbours off both ends.
        rows = _padded(packed, self.sample_bytes + 8)
        windows = np.ndarray(
            (len(rows), self.sample_bytes), "<i8", rows.data, strides=(rows.shape[1], 1)
        )
        words = windows[:, first_byte]
        words <<= 64 - self.bits - first_bit
        words >>= 64 - self.bits
        return words if self.signed else words & (2**self.bits - 1)

    def _pack_bits(self, bits: np.ndarray) -> np.ndarray:
        samples = len(bits)
        flat = _padded(
            bits.reshape(samples, self.values * self.bits), self.padded_values * self.bits
        )
        beats = flat.reshape(samples, self.beats, self.lanes * self.bits)
        return np.packbits(beats, axis=2, bitorder="little").reshape(samples, self.sample_bytes)


def _padded(array: np.ndarray, width: int) -> np.ndarray:
    """`array` with zeros added along its last axis."""
    if array.shape[-1] == width:
        return array
    wider = np.zeros((*array.shape[:-1], width), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


def _squeeze(codes: np.ndarray, bits: int) -> np.ndarray:
    """Packs a flat array of codes of 1, 2, 4 or 8 bits, each in a byte of its own."""
    if bits == 8:
        return codes
    if bits == 1:
        return np.packbits(codes, bitorder="little")
    # One multiplication moves all the codes of a word to its top byte.
    count = 8 // bits
    words = codes.view(f"<u{count}")
    gather = sum(1 << (8 * (count - 1) - (8 - bits) * index) for index in range(count))
    gathered = words * words.dtype.type(gather)
    gathered >>= 8 * (count - 1)
    return gathered.astype(np.uint8)
