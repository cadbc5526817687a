"""Many upsets at once: how the metrics fall with their number."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hwflow.basics.progress import Progress, silent
from hwflow.basics.statistics import mean_interval
from hwflow.hardware.design import Design
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation.exhaustive import Campaign
from hwflow.radiation.stored import pad_codes, respond, store_network, upset_network
from hwflow.radiation.workers import cache_blocks, map_in_threads
from hwflow_board.metrics import evaluate

_LARGEST_SHARE = 1 / 16  # of all bits; by then little of a network is left
_MOST_UPSETS = 2**14


def accumulate_upsets(
    network: IntegerNetwork,
    design: Design,
    features: np.ndarray,
    truth: np.ndarray,
    campaign: Campaign,
    *,
    trials: int,
    seed: int = 0,
    counts: Sequence[int] | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """A row for each number of upsets, which by default doubles. Every stored bit is as likely."""
    layers = store_network(network, design)
    codes = pad_codes(layers, network.quantiser.encode(features))
    first_sums, alone = layers[0].accumulate(codes), campaign.metric_change_by_address()
    bits = len(alone)
    by_input, outputs = np.ascontiguousarray(codes.T), network.shape.widths[-1]
    widest = max(layer.folding.outputs for layer in layers)
    if counts is None:
        most = min(max(int(bits * _LARGEST_SHARE), 1), _MOST_UPSETS)
        counts = [0, *(2**power for power in range(most.bit_length()))]

    # A few bits do most of the harm, and a few fair trials mostly miss them. So each history begins
    # with a bit that is drawn by its harm, and counts for less the likelier that has made it.
    harm = np.abs(alone)
    odds = (1 + harm / harm.mean()) / 2 if harm.any() else np.ones(bits)
    firsts = np.random.default_rng(seed).choice(bits, trials, p=odds / bits)

    def measure(addresses: np.ndarray) -> dict[str, Any]:
        first, *later = upset_network(layers, addresses)
        # The first layer is most of the work, and few of its inputs have a weight that changed.
        changes = first.weights - layers[0].weights
        touched = np.flatnonzero(changes.any(axis=1))
        changes, parts = changes[touched], []
        for block in cache_blocks(len(codes), widest):
            sums = first_sums[block] + by_input[touched, block].T @ changes
            parts.append(respond(later, first.activate(sums))[:, :outputs])
        scores = network.decoder.decode(np.concatenate(parts))
        weight = 1 / odds[addresses].mean() if len(addresses) else 1.0
        return evaluate(scores, truth) | {"alone": alone[addresses].sum(), "weight": weight}

    def trial(number: int) -> list[dict[str, Any]]:
        # A longer wait adds upsets to those of a shorter one, so that each trial is one history.
        others = np.random.default_rng([seed, 1, number]).choice(bits, max(counts), replace=False)
        order = np.append(firsts[number], others[others != firsts[number]])
        return [measure(order[:count]) for count in counts]

    histories = []
    for history in map_in_threads(trial, range(trials)):
        histories.append(history)
        progress(len(histories), trials, "accumulated upsets")
    metric, rows = "mae" if truth.ndim == 2 else "accuracy", []
    for count, column in zip(counts, zip(*histories, strict=True), strict=True):
        found = {key: np.array([measured[key] for measured in column]) for key in column[0]}
        weights, luck = found["weight"], _luck(found["alone"], count, alone)
        row = {"upsets": count, metric: _spread(found[metric], weights, luck)}
        if "robustness" in found:
            row["robustness"] = _spread(found["robustness"], weights, 0.0)
        rows.append(row)
    return rows


def _luck(summed: np.ndarray, count: int, alone: np.ndarray) -> np.ndarray:
    """How much milder than average each trial's bits are one by one: a control variate.

    Luck averages zero, so taking it out adds no bias. It fades once the effects grow too large to
    add up.
    """
    expected, worst = count * alone.mean(), np.abs(alone).max() or 1.0
    return (summed - expected) / (1 + abs(expected) / worst)


def _spread(values: np.ndarray, weights: np.ndarray, luck: np.ndarray | float) -> dict[str, float]:
    """The weighted mean with its 95% interval, and the extremes of the trials."""
    mean = np.average(values - luck, weights=weights)
    interval = mean_interval(mean + (values - luck - mean) * weights / weights.mean())
    return {
        "mean": interval.mean,
        "low": interval.low,
        "high": interval.high,
        "least": float(values.min()),
        "greatest": float(values.max()),
    }
