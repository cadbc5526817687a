"""Many upsets at once: how the metrics fall with their number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from hwflow.basics.progress import Progress, silent
from hwflow.basics.statistics import CONFIDENCE, mean_interval
from hwflow.hardware.design import Design
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation.exhaustive import Campaign
from hwflow.radiation.stored import pad_codes, respond, store_network, upset_network
from hwflow.radiation.workers import map_in_threads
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
    bits, mean_alone = len(alone), float(alone.mean())
    by_input, outputs = np.ascontiguousarray(codes.T), network.shape.widths[-1]
    if counts is None:
        most = min(max(int(bits * _LARGEST_SHARE), 1), _MOST_UPSETS)
        counts = [0, *(2**power for power in range(most.bit_length()))]

    def measure(addresses: np.ndarray) -> dict[str, Any]:
        first, *later = upset_network(layers, addresses)
        # The first layer is most of the work, and few of its inputs have a weight that changed.
        changes = first.weights - layers[0].weights
        touched = np.flatnonzero(changes.any(axis=1))
        sums = first_sums + by_input[touched].T @ changes[touched]
        scores = network.decoder.decode(respond(later, first.activate(sums))[:, :outputs])
        return evaluate(scores, truth) | {"alone": alone[addresses].sum()}

    def trial(number: int) -> list[dict[str, Any]]:
        # A longer wait adds upsets to those of a shorter one, so that each trial is one history.
        order = np.random.default_rng([seed, number]).choice(bits, max(counts), replace=False)
        return [measure(order[:count]) for count in counts]

    histories = []
    for history in map_in_threads(trial, range(trials)):
        histories.append(history)
        progress(len(histories), trials, "accumulated upsets")
    metric, rows = "mae" if truth.ndim == 2 else "accuracy", []
    for count, column in zip(counts, zip(*histories, strict=True), strict=True):
        found = {key: np.array([measured[key] for measured in column]) for key in column[0]}
        luck = found["alone"] - count * mean_alone
        row = {
            "upsets": count,
            metric: _spread(found[metric], *_mean_without_luck(found[metric], luck)),
        }
        if "robustness" in found:
            interval = mean_interval(found["robustness"])
            row["robustness"] = _spread(
                found["robustness"], interval.mean, interval.high - interval.mean
            )
        rows.append(row)
    return rows


def _mean_without_luck(values: np.ndarray, luck: np.ndarray) -> tuple[float, float]:
    """The mean, and the reach of its interval, by regression on a control variate.

    A few bits do most of the harm, and a few trials mostly miss them. But the campaign knows what
    each trial's bits do one by one, and so its `luck`: how much milder they are than average.
    """
    rest, centred = values - luck, luck - luck.mean()
    squares = float(centred @ centred) if np.ptp(luck) > 1e-9 else np.inf
    slope = centred @ rest / squares
    freedom = len(values) - 2
    variance = np.sum((rest - rest.mean() - slope * centred) ** 2) / freedom
    error = np.sqrt(variance * (1 / len(values) + luck.mean() ** 2 / squares))
    return rest.mean() - slope * luck.mean(), stdtrit(freedom, (1 + CONFIDENCE) / 2) * error


def _spread(values: np.ndarray, mean: float, reach: float) -> dict[str, float]:
    return {
        "mean": float(mean),
        "low": float(mean - reach),
        "high": float(mean + reach),
        "least": float(values.min()),
        "greatest": float(values.max()),
    }
