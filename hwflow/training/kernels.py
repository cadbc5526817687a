"""One network's training step, with its gradients written out, compiled by Numba.

Matrix products go to BLAS, on integer levels. All else is fused into passes over each neuron's
row of samples, and one pass over the weights. Numba's cache watches only this file, so all that
the compiled code uses is here, or is an argument.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import njit

if TYPE_CHECKING:
    from hwflow.training.batches import Batches

LOSSES = ("cross-entropy", "squared", "hinge", "huber")
_CROSS_ENTROPY, _SQUARED, _HINGE, _HUBER = range(4)
_TINY = np.float32(1e-15)  # keeps the moments of idle weights out of the slow denormal range

# The first layer's product is the dearest. Where its sums stay within the limit, two samples
# share each float32, as two digits in this base, and the product is still exact.
PAIRED_SUM_LIMIT = 2_800
_PAIR_BASE = np.float32(5_793)

_f32 = np.float32
# Unless it is inlined, a function rounds differently when just compiled than when loaded from disk.
_inner = njit(
    fastmath=True,
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)
_entry = njit(fastmath=True, error_model="numpy", no_cfunc_wrapper=True, cache=True, nogil=True)


class Network(NamedTuple):
    """All layers, end to end in flat arrays, so that one compilation serves every shape."""

    weight_starts: np.ndarray  # where each layer begins, and where the last one ends
    neuron_starts: np.ndarray
    input_steps: np.ndarray  # the value of one level, at each layer's input
    noise_spreads: np.ndarray  # of each layer's sums
    weights: np.ndarray  # (4, weights): value, Adam's two moments, level; layers are (out, in)
    affine: np.ndarray  # (4, 2 * neurons): the same rows, for each neuron's gain and bias
    statistics: np.ndarray  # (neurons, 2): running mean and variance
    weight_top: int  # the highest level, or 0 for a bipolar grid
    activation_top: int
    activation_step: float
    takes_pairs: bool


class Settings(NamedTuple):
    loss: int
    huber_width: float
    true_score: float
    pooled_scores: bool  # all scores share one batch norm; else each has a frozen one
    kept_share: float
    norm_momentum: float
    norm_epsilon: float
    weight_rate: float
    norm_rate: float
    weight_decay: float
    weight_penalty: float
    beta_1: float
    beta_2: float
    adam_epsilon: float


@_entry
def pair_samples(inputs: np.ndarray) -> np.ndarray:
    steps, batch, features = inputs.shape
    half = (batch + 1) // 2
    pairs = np.empty((steps, half, features), _f32)
    for step in range(steps):
        for row in range(half):
            low, high = inputs[step, row], inputs[step, batch - half + row]
            for i in range(features):
                pairs[step, row, i] = low[i] + _PAIR_BASE * high[i]
    return pairs


@_entry
def run(
    net: Network, settings: Settings, batches: "Batches", pairs: np.ndarray, learning: bool
) -> tuple[float, np.ndarray]:
    """Pass each batch forward, and learn from it if asked. Gives the loss and the last scores."""
    steps, batch, _ = batches.inputs.shape
    firsts, last = net.neuron_starts, len(net.neuron_starts) - 2
    rows = np.empty((4, firsts[-1], batch), _f32)
    sums, outputs, slopes, errors = rows[0], rows[1], rows[2], rows[3]
    sharpness = np.empty(firsts[-1], _f32)
    gradient, affine_gradient = np.empty(net.weight_starts[-1], _f32), net.affine[0] * _f32(0)
    boost = 1 / settings.kept_share if learning else 1.0
    weight_step = 1 / max(net.weight_top, 1)
    loss = 0.0
    for step in range(steps):
        for layer in range(last + 1):
            start, end = firsts[layer], firsts[layer + 1]
            levels = _matrix(net, net.weights[3], layer)
            if layer:
                np.dot(levels, outputs[firsts[layer - 1] : start], sums[start:end])
            elif net.takes_pairs:
                _unpair(np.dot(levels, pairs[step].T), sums)
            else:
                np.dot(levels, batches.inputs[step].T, sums[start:end])
            groups, frozen = _norm_mode(net, settings, layer, batches.frozen[step])
            drawn = batches.starts[step] + start * batch
            normalised = sums[start:end].reshape(groups, -1)
            _normalise(
                normalised,
                _f32(net.input_steps[layer] * boost * weight_step),
                batches.noise[drawn:],
                _f32(net.noise_spreads[layer] * learning),
                net.statistics[start:],
                sharpness[start:],
                frozen or not learning,
                settings,
            )
            _activate(
                normalised,
                net.affine[0][2 * start :],
                -1 if layer == last else net.activation_top,
                _f32(net.activation_step),
                _f32(weight_step),
                batches.keep[drawn:],
                outputs[start:end].reshape(groups, -1),
                slopes[start:end].reshape(groups, -1),
            )
        if not learning:
            continue

        start = firsts[last]
        loss += _loss(settings, outputs[start:], batches.targets[step], errors[start:])
        for layer in range(last, -1, -1):
            start, end = firsts[layer], firsts[layer + 1]
            groups, frozen = _norm_mode(net, settings, layer, batches.frozen[step])
            _back_to_sums(
                errors[start:end].reshape(groups, -1),
                slopes[start:end].reshape(groups, -1),
                sums[start:end].reshape(groups, -1),
                net.affine[0][2 * start :],
                sharpness[start:],
                frozen,
                _f32(net.input_steps[layer] * boost),
                affine_gradient[2 * start :],
            )
            if layer:
                before, levels = firsts[layer - 1], _matrix(net, net.weights[3], layer)
                np.dot(errors[start:end], outputs[before:start].T, _matrix(net, gradient, layer))
                np.dot(levels.T, errors[start:end], errors[before:start])
            else:
                np.dot(errors[start:end], batches.inputs[step], _matrix(net, gradient, layer))
        count, share = batches.steps_before + step + 1, batches.rates[step]
        _adam(net.weights, gradient, settings, count, share, net.weight_top)
        _adam(net.affine, affine_gradient, settings, count, share, np.int64(-1))
    return loss, outputs[firsts[last] :]


@_inner
def _matrix(net: Network, flat: np.ndarray, layer: int) -> np.ndarray:
    neurons = net.neuron_starts[layer + 1] - net.neuron_starts[layer]
    return flat[net.weight_starts[layer] : net.weight_starts[layer + 1]].reshape(neurons, -1)


@_inner
def _unpair(paired: np.ndarray, sums: np.ndarray) -> None:
    rows, half = paired.shape
    for row in range(rows):
        low, high = sums[row], sums[row][-half:]
        for i in range(half):
            high[i] = np.rint(paired[row, i] / _PAIR_BASE)
        for i in range(half):
            low[i] = paired[row, i] - _PAIR_BASE * np.rint(paired[row, i] / _PAIR_BASE)


@_inner
def _norm_mode(net: Network, settings: Settings, layer: int, frozen: bool) -> tuple[int, bool]:
    """How many batch norms a layer has, and whether they keep their statistics."""
    neurons = net.neuron_starts[layer + 1] - net.neuron_starts[layer]
    if layer < len(net.neuron_starts) - 2:
        return neurons, frozen
    return (1, frozen) if settings.pooled_scores else (neurons, True)


@_inner
def _normalise(
    sums: np.ndarray,
    unit: np.float32,
    noise: np.ndarray,
    noise_spread: np.float32,
    statistics: np.ndarray,
    sharpness: np.ndarray,
    frozen: bool,
    settings: Settings,
) -> None:
    """Batch norm, in place. `sharpness` receives one over each row's standard deviation."""
    rows, size = sums.shape
    for row in range(rows):
        drawn = noise[row * size :]
        total = _f32(0)
        for i in range(size):
            sums[row, i] = sums[row, i] * unit + drawn[i] * noise_spread
            total += sums[row, i]
        mean, variance = statistics[row, 0], statistics[row, 1]
        if not frozen:
            mean, total = total / _f32(size), _f32(0)
            for i in range(size):
                total += (sums[row, i] - mean) * (sums[row, i] - mean)
            variance = total / _f32(size)
            statistics[row, 0] += settings.norm_momentum * (mean - statistics[row, 0])
            statistics[row, 1] += settings.norm_momentum * (total / (size - 1) - statistics[row, 1])
        factor = sharpness[row] = _f32(1 / np.sqrt(variance + settings.norm_epsilon))
        for i in range(size):
            sums[row, i] = (sums[row, i] - mean) * factor


@_inner
def _activate(
    normalised: np.ndarray,
    affine: np.ndarray,
    top: int,
    step: np.float32,
    weight_step: np.float32,
    keep: np.ndarray,
    outputs: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Levels, or scores if `top` is negative, and the slopes that errors will come back along."""
    rows, size = normalised.shape
    zero, one, highest, slope = _f32(0), _f32(1), _f32(top), weight_step / step
    for row in range(rows):
        gain, bias, kept = affine[2 * row], affine[2 * row + 1], keep[row * size :]
        if top < 0:
            for i in range(size):
                outputs[row, i] = normalised[row, i] * gain + bias
                slopes[row, i] = one
        elif top == 0:
            for i in range(size):
                value, mask = normalised[row, i] * gain + bias, kept[i]
                outputs[row, i] = mask if value >= zero else -mask
                slopes[row, i] = mask * slope if abs(value) <= one else zero
        else:
            for i in range(size):
                value, mask = normalised[row, i] * gain + bias, kept[i]
                level = np.rint(max(value, zero) / step)
                outputs[row, i] = mask * min(level, highest)
                slopes[row, i] = mask * slope if (value > zero) & (level <= highest) else zero


@_inner
def _loss(settings: Settings, scores: np.ndarray, targets: np.ndarray, errors: np.ndarray) -> float:
    outputs, batch = scores.shape
    total = 0.0
    for i in range(batch):
        if settings.loss == _CROSS_ENTROPY:
            best, mass = scores[0, i], _f32(0)
            for row in range(outputs):
                best = max(best, scores[row, i])
            for row in range(outputs):
                errors[row, i] = np.exp(max(scores[row, i] - best, _f32(-30)))
                mass += errors[row, i]
            total += np.log(mass) + best
            for row in range(outputs):
                total -= scores[row, i] * targets[row, i]
                errors[row, i] = (errors[row, i] / mass - targets[row, i]) / batch
        elif settings.loss == _SQUARED:
            for row in range(outputs):
                miss = scores[row, i] - settings.true_score * targets[row, i]
                total += miss * miss / outputs
                errors[row, i] = 2 * miss / (outputs * batch)
        elif settings.loss == _HINGE:
            for row in range(outputs):
                sign = 2 * targets[row, i] - 1
                short = max(1 - sign * scores[row, i], 0.0)
                total += short * short / outputs
                errors[row, i] = -2 * sign * short / (outputs * batch)
        else:
            for row in range(outputs):
                miss = scores[row, i] - targets[row, i]
                pull = min(max(miss / settings.huber_width, -1.0), 1.0)
                total += pull * (miss - pull * settings.huber_width / 2) / outputs
                errors[row, i] = pull / (outputs * batch)
    return total / batch


@_inner
def _back_to_sums(
    errors: np.ndarray,
    slopes: np.ndarray,
    normalised: np.ndarray,
    affine: np.ndarray,
    sharpness: np.ndarray,
    frozen: bool,
    input_step: np.float32,
    affine_gradient: np.ndarray,
) -> None:
    """Back through activation and batch norm, to what input levels multiply into a gradient."""
    rows, size = errors.shape
    share = _f32(0 if frozen else 1 / size)
    for row in range(rows):
        of_gain, of_bias = _f32(0), _f32(0)
        for i in range(size):
            errors[row, i] *= slopes[row, i]
            of_gain += errors[row, i] * normalised[row, i]
            of_bias += errors[row, i]
        affine_gradient[2 * row], affine_gradient[2 * row + 1] = of_gain, of_bias
        factor = affine[2 * row] * sharpness[row] * input_step
        for i in range(size):
            through_statistics = share * (of_bias + normalised[row, i] * of_gain)
            errors[row, i] = factor * (errors[row, i] - through_statistics)


@_inner
def _adam(
    table: np.ndarray,
    gradient: np.ndarray,
    settings: Settings,
    count: int,
    share: float,
    top: int,
) -> None:
    """AdamW, clipping and quantisation in one pass. A negative `top` marks gains and biases."""
    values, means, squares, levels = table[0], table[1], table[2], table[3]
    rate, shrink, penalty, bound = share * settings.norm_rate, _f32(1), _f32(0), _f32(1e30)
    if top >= 0:
        rate, penalty, bound = share * settings.weight_rate, _f32(settings.weight_penalty), _f32(1)
        shrink = _f32(1 - rate * settings.weight_decay)
    correction = np.sqrt(1 - settings.beta_2 ** float(count))
    stride = _f32(rate * correction / (1 - settings.beta_1 ** float(count)))
    epsilon, highest = _f32(settings.adam_epsilon * correction), _f32(top)
    new_1, new_2 = _f32(1 - settings.beta_1), _f32(1 - settings.beta_2)
    for i in range(len(gradient)):
        slope = gradient[i] + penalty * values[i] + _TINY
        mean = means[i] = means[i] + new_1 * (slope - means[i])
        square = squares[i] = squares[i] + new_2 * (slope * slope - squares[i])
        value = values[i] * shrink - stride * mean / (np.sqrt(square) + epsilon)
        value = values[i] = min(max(value, -bound), bound)
        sign = _f32(1) if value >= 0 else _f32(-1)
        levels[i] = np.rint(value * highest) if top else sign
