"""The inner loops of the campaign, compiled by Numba. Sums are whole numbers held in floats."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

_kernel = njit(cache=True, nogil=True)


@_kernel
def reachable_levels(
    sums: np.ndarray,
    levels: np.ndarray,
    reach: np.ndarray,
    thresholds: np.ndarray,
    detoured: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a sample and a level, not its own, to which one upset may take a neuron.

    A weight moves the sum by up to `reach`; a threshold leads to `detoured[level, target]`.
    """
    count = len(thresholds)
    rows = np.empty(len(sums) * count + 1, np.intp)
    targets, found = np.empty_like(rows), 0
    for row in range(len(sums)):
        lowest, highest, level = 0, 0, levels[row]
        for threshold in thresholds:
            lowest += sums[row] - reach[row] >= threshold
            highest += sums[row] + reach[row] >= threshold
        for target in range(count + 1):
            rows[found], targets[found] = row, target
            within = (lowest <= target) & (target <= highest)
            found += (target != level) & (within | detoured[level, target])
    return rows[:found], targets[:found]


@_kernel
def nudged_sums(
    sums: np.ndarray, rows: np.ndarray, changes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """A layer's sums for these samples, after one input with these weights has changed."""
    result = np.empty((len(rows), len(weights)), sums.dtype)
    for item in range(len(rows)):
        source, target, change = sums[rows[item]], result[item], changes[item]
        for neuron in range(len(weights)):
            target[neuron] = source[neuron] + change * weights[neuron]
    return result


@_kernel
def passed_on_sums(
    nudged: np.ndarray,
    rows: np.ndarray,
    clean_levels: np.ndarray,
    clean_sums: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The sums of the layer after a nudged one, whose level n lies from edge n up to edge n + 1.

    From one nudge of a sample to its next, few levels move, and only their weights are added.
    """
    result, totals = np.empty((len(rows), weights.shape[1]), weights.dtype), clean_sums[0].copy()
    levels, lows, highs = np.empty(len(edges), np.intp), edges[:, 0].copy(), edges[:, 0].copy()
    moved = np.zeros(-(-len(edges) // 8) * 8, np.bool_)
    any_of_eight = moved.view(np.uint64)
    for item, row in enumerate(rows):
        if item == 0 or row != rows[item - 1]:
            for neuron in range(len(edges)):
                levels[neuron] = level = np.uint8(clean_levels[row, neuron])
                lows[neuron], highs[neuron] = edges[neuron, level], edges[neuron, level + 1]
            for place in range(len(totals)):
                totals[place] = clean_sums[row, place]
        for neuron in range(len(edges)):
            value = nudged[item, neuron]
            moved[neuron] = (value < lows[neuron]) | (value >= highs[neuron])
        for eight in range(len(any_of_eight)):
            while any_of_eight[eight]:
                mover = 8 * eight + np.intp(trailing_zeros(any_of_eight[eight])) // 8
                value = nudged[item, mover]
                step = 1 if value >= highs[mover] else -1
                levels[mover] += step
                lows[mover] = edges[mover, levels[mover]]
                highs[mover] = edges[mover, levels[mover] + 1]
                moved[mover] = (value < lows[mover]) | (value >= highs[mover])
                for place in range(len(totals)):
                    totals[place] += np.float32(step) * weights[mover, place]
        for place in range(len(totals)):
            result[item, place] = totals[place]
    return result


@_kernel
def count_levels(sums: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many of its thresholds (index, neuron) each sum reaches."""
    levels = np.zeros_like(sums)
    one, zero = np.float32(1), np.float32(0)
    # Rows are taken as one long run, against thresholds repeated to match, so that it vectorises.
    flat_sums, flat_levels, run = sums.reshape(-1), levels.reshape(-1), thresholds.shape[1]
    for start in range(0, len(flat_sums), run):
        source, target = flat_sums[start : start + run], flat_levels[start : start + run]
        for index in range(0, len(thresholds), 3):
            first, second, third = thresholds[index], thresholds[index + 1], thresholds[index + 2]
            for place in range(len(source)):
                value = source[place]
                target[place] += (
                    (one if value >= first[place] else zero)
                    + (one if value >= second[place] else zero)
                    + (one if value >= third[place] else zero)
                )
    return levels


@_kernel
def search_levels(sums: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The level that bisection of the thresholds (neuron, index) finds, ordered or not."""
    levels = np.empty_like(sums)
    found = np.empty(sums.shape[1], np.uint64)
    for row in range(len(sums)):
        found[:] = 0
        stride = (thresholds.shape[1] + 1) // 2
        while stride:
            below = np.uint64(stride - 1)
            for neuron in range(len(found)):
                reached = sums[row, neuron] >= thresholds[neuron, found[neuron] + below]
                found[neuron] += np.uint64(stride * reached)
            stride //= 2
        for neuron in range(len(found)):
            levels[row, neuron] = found[neuron]
    return levels


@_kernel
def top_classes(
    outputs: np.ndarray, shift: np.ndarray, scale: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    """Decoding and the runtime's `predictions`, in one pass. Padded outputs are passed over."""
    classes = np.empty(len(outputs), np.int32)
    single = len(shift) == 1
    for row in range(len(outputs)):
        best, winner = (0.0 if single else -np.inf), 0
        for output in range(len(shift)):
            score = (outputs[row, output] + shift[output]) * scale[output] + offset[output]
            winner = output + single if score > best else winner
            best = max(best, score)
        classes[row] = winner
    return classes


@_kernel
def tally_crossings(
    codes: np.ndarray,
    rows: np.ndarray,
    gaps: np.ndarray,
    effects: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """For each weight bit (bit, input), add up the two effects of the crossings that it causes.

    The bit moves a sum by `slope * code + offset`. A threshold `gap` above the sum is crossed by
    a move of `gap` or more, and one at or below it by a move of less than `gap`.
    """
    totals = np.zeros((2, *slopes.shape))
    for crossing in range(len(rows)):
        inputs, gap = codes[rows[crossing]], gaps[crossing]
        upwards, first, second = gap > 0, effects[0, crossing], effects[1, crossing]
        for bit in range(len(slopes)):
            slope, offset, firsts, seconds = (
                slopes[bit],
                offsets[bit],
                totals[0, bit],
                totals[1, bit],
            )
            for place in range(len(inputs)):
                crossed = (slope[place] * inputs[place] + offset[place] >= gap) == upwards
                firsts[place] += first if crossed else 0.0
                seconds[place] += second if crossed else 0.0
    return totals
