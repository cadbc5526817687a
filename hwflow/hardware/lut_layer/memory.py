"""What the LUT layer stores, where each bit lies, and what it computes from any contents.

The layer adds unsigned terms: `x` for a weight of +1, and `top - x` (an XNOR) for -1, where `top`
is the greatest input code. So its sum exceeds the true one by `top` for each negative weight.
A neuron's limits are its thresholds moved by that excess or, for raw sums, the excess itself.
"""

from typing import NamedTuple

import numpy as np

from hwflow.hardware.design import LayerFolding
from hwflow.hardware.sizes import ceil_div
from hwflow.network.integer import Layer

WEIGHTS_FILE = "weights.dat"
LIMITS_FILE = "limits.dat"


class Place(NamedTuple):
    file: str
    word: int
    positions: tuple[int, ...]  # of the value's bits in the word, lowest bit first


def top_code(folding: LayerFolding) -> int:
    return (1 << folding.input_bits) - 1


def sum_bits(folding: LayerFolding) -> int:
    """The unsigned width of sums and limits. It also holds a limit that no sum reaches."""
    return (folding.inputs * top_code(folding) + 1).bit_length()


def limits_per_neuron(folding: LayerFolding) -> int:
    return (1 << (folding.shape.activation_bits or 1)) - 1


def weight_codes(folding: LayerFolding, weights: np.ndarray) -> np.ndarray:
    """Two's complement; a single bit is set for +1."""
    return (weights > 0 if folding.weight_bits == 1 else weights & 3).astype(np.uint8)


def weight_values(folding: LayerFolding, codes: np.ndarray) -> np.ndarray:
    """How the RTL reads each code. Two's complement -2, which only an upset gives, acts as 0."""
    return np.array([-1, 1] if folding.weight_bits == 1 else [0, 1, 0, -1], np.int16)[codes]


def limits(folding: LayerFolding, padded: Layer) -> np.ndarray:
    """int64 (outputs, limits_per_neuron)."""
    excess = top_code(folding) * (padded.weights < 0).sum(axis=0, dtype=np.int64)[:, None]
    if padded.thresholds is None:
        return excess
    moved = padded.thresholds[:, : limits_per_neuron(folding)] + excess
    return moved.clip(0, folding.inputs * top_code(folding) + 1)


def respond(
    folding: LayerFolding, codes: np.ndarray, limits: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """The RTL's outputs for padded input codes `x`, whatever its memories hold."""
    weights = weight_values(folding, codes)
    sums = Layer(weights, folding.weight_bits, None).accumulate(x)
    sums += top_code(folding) * (weights < 0).sum(axis=0)
    if folding.shape.activation_bits:
        return (sums[:, :, None] >= limits).sum(axis=2)
    half = 1 << folding.output_bits - 1
    return (sums - limits[:, 0] + half) % (2 * half) - half


def weight_place(folding: LayerFolding, input_index: int, neuron: int) -> Place:
    """A word for each cycle; in it each PE has its weights' low bits, then their high bits."""
    beat, lane = divmod(input_index, folding.simd)
    group, pe = divmod(neuron, folding.pe)
    bits = folding.weight_bits
    positions = tuple((pe * bits + bit) * folding.simd + lane for bit in range(bits))
    return Place(WEIGHTS_FILE, beat * folding.passes + group, positions)


def limit_place(folding: LayerFolding, neuron: int, index: int) -> Place:
    group, pe = divmod(neuron, folding.pe)
    bits = sum_bits(folding)
    lowest = (pe * limits_per_neuron(folding) + index) * bits
    return Place(LIMITS_FILE, group, tuple(range(lowest, lowest + bits)))


def memory_files(folding: LayerFolding, codes: np.ndarray, limits: np.ndarray) -> dict[str, str]:
    """The text that `$readmemh` reads, by file name."""
    beats, passes = folding.input_beats, folding.passes
    planes = _bits(codes.reshape(beats, folding.simd, passes, folding.pe), folding.weight_bits)
    return {
        WEIGHTS_FILE: _hex_lines(planes.transpose(0, 2, 3, 4, 1).reshape(beats * passes, -1)),
        LIMITS_FILE: _hex_lines(_bits(limits, sum_bits(folding)).reshape(passes, -1)),
    }


def _bits(values: np.ndarray, bits: int) -> np.ndarray:
    return (values[..., None] >> np.arange(bits, dtype=values.dtype) & 1).astype(np.uint8)


def _hex_lines(words: np.ndarray) -> str:
    digits = ceil_div(words.shape[1], 4)
    packed = np.packbits(words, axis=1, bitorder="little")[:, ::-1]
    return "".join(word.tobytes().hex()[-digits:] + "\n" for word in packed)
