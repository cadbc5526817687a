"""Catches data in other units than a model expects, which costs accuracy and raises no error."""

import numpy as np

from hwflow.network.stimuli import UNREACHABLE
from hwflow_board.encoding import InputQuantiser
from hwflow_board.errors import InputError
from hwflow_board.sampling import spread_rows

_CHECKED_VALUES = 2_000_000


def check_input_range(
    quantiser: InputQuantiser,
    features: np.ndarray,
    input_scale: float,
    accepted: tuple[float, float] | None = None,
) -> None:
    """Refuse features that plainly do not suit the quantiser, unless they lie in `accepted`."""
    chosen = spread_rows(len(features), 1 + _CHECKED_VALUES // features.shape[1])
    rows = features[chosen].astype(np.float32)
    inputs = rows * input_scale
    if accepted and np.mean((inputs < accepted[0]) | (inputs > accepted[1])) < 0.01:
        return
    reachable = np.abs(quantiser.edges) < UNREACHABLE
    if not reachable.any() or not (symptom := _symptom(quantiser, reachable, rows)):
        return
    edges = quantiser.edges[reachable] * input_scale
    steps = (
        f"{edges.min():.4g}" if np.ptp(edges) == 0 else f"{edges.min():.4g} to {edges.max():.4g}"
    )
    raise InputError(
        f"With model.input_scale = {input_scale:g}, the data runs from {inputs.min():.4g} to "
        f"{inputs.max():.4g}, but the model's input quantiser steps at {steps}: {symptom}.",
        "Set model.input_scale to the factor from your data to the model's input, such as "
        "0.00392156862745098 (1/255) for pixels. If this range is right, give it as "
        "model.input_range.",
    )


def _symptom(quantiser: InputQuantiser, reachable: np.ndarray, rows: np.ndarray) -> str | None:
    if not np.ptp(rows, axis=0).any():
        return None
    codes = quantiser.encode(rows)
    used, levels = int(np.ptp(codes, axis=0).max()) + 1, int(reachable.sum(axis=1).max()) + 1
    if used <= max(1, levels // 32):
        return f"no feature spans more than {used} of its {levels} levels"
    first = np.where(reachable, quantiser.edges, UNREACHABLE).min(axis=1)
    last = np.where(reachable, quantiser.edges, -UNREACHABLE).max(axis=1)
    if levels > 2:
        reach = 3 * np.maximum(np.abs(first), np.abs(last))
        far = np.count_nonzero(np.abs(rows) > reach) / np.count_nonzero(rows)
        return f"{far:.0%} of the non-zero values lie far outside it" if far > 0.5 else None
    # One edge has no range. It is amiss if it only parts the least value from all the others.
    low, high = rows.min(axis=0), rows.max(axis=0)
    at_the_end = np.mean((first - low < (high - low) / 20)[high > low]) > 0.5
    if at_the_end and np.mean((rows >= first)[rows > low]) > 0.99:
        return "every value but the least lies above that"
    return None
