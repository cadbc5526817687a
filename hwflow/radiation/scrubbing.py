"""How often the memories must be rewritten to keep a metric within its limit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from hwflow.radiation.spec import FaultSpec
from hwflow_board.errors import InputError

SECONDS_PER_DAY = 86_400


def find_limit(spec: FaultSpec, unharmed: dict[str, Any]) -> float:
    """The floor on Acc or the ceiling on MAE, given the metrics without any upset."""
    regression = "mae" in unharmed
    if (spec.accuracy_floor if regression else spec.mae_ceiling) is not None:
        wrong, right = ("accuracy_floor", "mae_ceiling")[:: 1 if regression else -1]
        raise InputError(f"faults.{wrong} does not apply to this task.", f"Use faults.{right}.")
    if regression:
        key, own, limit = "mae_ceiling", unharmed["mae"], spec.mae_ceiling or 1.1 * unharmed["mae"]
    else:
        own = unharmed["accuracy"]
        key, limit = "accuracy_floor", spec.accuracy_floor or own - 1
    if limit < own if regression else limit > own:
        raise InputError(
            f"faults.{key} is {limit:g}, but the network has {own:.4g} without any upset.",
            f"{'Raise' if regression else 'Lower'} faults.{key}, or train a better network.",
        )
    return float(limit)


def plan_scrubbing(
    curve: list[dict[str, Any]], limit: float, stored_bits: int, upset_rate: float | None
) -> dict[str, Any]:
    """From the unfavourable end of the mean's interval at each number of upsets in `curve`."""
    metric = "mae" if "mae" in curve[0] else "accuracy"
    counts = [row["upsets"] for row in curve]
    headroom = [
        limit - row[metric]["high"] if metric == "mae" else row[metric]["low"] - limit
        for row in curve
    ]
    upsets = tolerated_upsets(counts, headroom)
    plan = {
        "metric": metric,
        "limit": limit,
        "tolerated_upsets": upsets,
        "limit_reached": upsets < counts[-1],
    }
    if upset_rate is None:
        return plan
    interval_s = SECONDS_PER_DAY * upsets / (upset_rate * stored_bits)
    return plan | {"upset_rate": upset_rate, "interval_s": interval_s}


def tolerated_upsets(counts: Sequence[int], headroom: Sequence[float]) -> float:
    """The greatest mean number of upsets at which the expected headroom is not yet negative.

    `headroom` is how far the metric is on the safe side of its limit after each count of upsets.
    Upsets arrive at random, so their number at the end of an interval is Poisson's.
    """
    numbers = np.arange(2 * counts[-1] + 50)
    # A later, luckier count must not make up for an earlier one that failed.
    curve = np.interp(numbers, counts, np.minimum.accumulate(headroom))
    log_factorials = gammaln(numbers + 1)

    def holds(mean: float) -> bool:
        return bool(np.exp(xlogy(numbers, mean) - mean - log_factorials) @ curve >= 0)

    safe, unsafe = 0.0, float(counts[-1])
    if holds(unsafe):
        return unsafe
    for _ in range(40):
        middle = (safe + unsafe) / 2
        safe, unsafe = (middle, unsafe) if holds(middle) else (safe, middle)
    return safe
