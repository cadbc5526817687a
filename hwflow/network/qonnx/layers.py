"""Turns one matrix and the steps after it into an integer layer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwflow.network.integer import Layer
from hwflow.network.qonnx.chain import Matrix, Step, run_steps
from hwflow.network.qonnx.levels import Levels, find_levels, first_reaching
from hwflow.network.qonnx.operators import refusal
from hwflow_board.encoding import ScoreDecoder

_MAX_WEIGHT = 255  # 8 unsigned bits, or 9 signed ones
_ROUNDING = 1e-4  # of one unit: well above float32's error, well below 1 / _MAX_WEIGHT


@dataclass(frozen=True, eq=False)
class Product:
    """A matrix in integers: the model's own sums are `(codes @ weights + shift) * unit`."""

    weights: np.ndarray
    bits: int
    shift: np.ndarray
    unit: np.ndarray


def integer_product(matrix: Matrix, inputs: Levels) -> Product:
    per_code = inputs.step[:, None] * matrix.weights
    unit = find_units(matrix, per_code)
    bits = max(min(matrix.declared_bits, 8), _narrow_bits(per_code / unit))
    # One unit for all neurons, where the bits allow it, keeps their tied scores tied.
    shared = _common_unit(per_code)
    if shared is not None and _narrow_bits(per_code / shared) <= bits:
        unit = np.full_like(unit, shared)
    weights = np.rint(per_code / unit)
    constant = inputs.step == 0
    shift = _origin(inputs) @ weights + (inputs.base * constant) @ matrix.weights / unit
    return Product(weights.astype(np.int16), bits, shift, unit)


def find_units(matrix: Matrix, weights: np.ndarray) -> np.ndarray:
    """For each neuron, the greatest number of which all its weights are small multiples."""
    units = []
    for column in weights.T:
        if (unit := _common_unit(column)) is None:
            raise refusal(
                matrix.node,
                "has float weights: a neuron's are not 8-bit multiples of one scale",
                "Quantise the weights to at most 8 bits, with one scale for each neuron or layer, "
                "and the inputs with one scale for the layer; or let hwflow train the network.",
            )
        units.append(unit)
    return np.array(units)


def thresholded_layer(
    product: Product, inputs: Levels, steps: Sequence[Step]
) -> tuple[Layer, Levels]:
    """The layer, and the values that its output codes mean."""
    levels = find_levels(steps, len(product.unit))

    def codes_at(sums: np.ndarray) -> np.ndarray:
        return levels.codes(run_steps(steps, (sums + product.shift) * product.unit))

    def extremes(weights: np.ndarray) -> np.ndarray:
        parts = np.stack([weights.clip(max=0), weights.clip(min=0)])
        return parts.sum(axis=1, dtype=np.int64) * (inputs.count - 1)

    first, last = ends = codes_at(extremes(product.weights))
    if np.isnan(ends).any():
        raise refusal(steps[-1].node, "receives NaN", "Check the batch norm and scales before it.")
    # Thresholds only count upwards, so a neuron that falls has its weights negated.
    sign = np.where(last < first, -1, 1)
    weights = (product.weights * sign).astype(np.int16)
    low, high = extremes(weights)
    count = 2 ** (levels.count - 1).bit_length() - 1
    thresholds = first_reaching(lambda sums: codes_at(sums * sign), low, high, count)
    return Layer(weights, product.bits, thresholds), levels


def affine_decoder(product: Product, steps: Sequence[Step]) -> ScoreDecoder:
    # A probe this large drowns the offsets, so outputs with the same gain get the same scale.
    probe = 2.0**64
    at_zero, at_probe = run_steps(steps, np.outer([0, probe], np.ones_like(product.unit)))
    gain = (at_probe.astype(float) - at_zero) / probe
    gain = gain.astype(np.float32).astype(float)
    if not np.isfinite(gain).all():
        raise refusal(steps[-1].node, "gives NaN", "Check the batch norm and scales up to it.")
    return ScoreDecoder(product.shift, product.unit * gain, at_zero.astype(float))


def level_decoder(levels: Levels) -> ScoreDecoder:
    return ScoreDecoder(_origin(levels), levels.step, levels.base * (levels.step == 0))


def _origin(levels: Levels) -> np.ndarray:
    """The value of code 0, in steps: as a rule a whole number or a half, which is kept exact."""
    steps = levels.base / np.where(levels.step == 0, np.inf, levels.step)
    halves = np.rint(2 * steps) / 2
    return np.where(np.abs(steps - halves) < _ROUNDING, halves, steps)


def _common_unit(weights: np.ndarray) -> float | None:
    magnitudes = np.unique(np.abs(weights))
    # Rounding may give each multiple a few spellings, but not thousands.
    if len(magnitudes) > 16 * _MAX_WEIGHT or not np.isfinite(magnitudes[-1]):
        return None
    if magnitudes[-1] == 0:
        return 1.0
    tops = np.arange(1, _MAX_WEIGHT + 1)
    multiples = np.outer(tops, magnitudes / magnitudes[-1])
    fitting = tops[np.abs(multiples - np.rint(multiples)).max(axis=1) < _ROUNDING]
    return float(magnitudes[-1] / fitting[0]) if len(fitting) else None


def _narrow_bits(weights: np.ndarray) -> int:
    magnitudes = np.rint(np.abs(weights))
    return 1 if np.all(magnitudes == 1) else max(int(magnitudes.max()), 1).bit_length() + 1
