"""Checks the integer network against the model that it was read from."""

from typing import Any

import numpy as np

from hwflow_board.errors import CheckError
from hwflow_board.metrics import class_scores, predictions

MAX_DIFFERING_PERCENT = 0.1
# Both are shares of the range of the model's scores.
_TIE = 1e-5  # float32's rounding, summed over a layer
_SAME_VALUE = 0.01


def check_agreement(
    scores: np.ndarray,
    reference_scores: np.ndarray,
    *,
    reference: str = "the model",
    regression: bool = False,
) -> dict[str, Any]:
    """Count the predictions that differ, and fail if there are too many.

    A few may: the model sums in float32, so a sum on the very edge of a level can fall either way.
    """
    errors = np.abs(scores - reference_scores).max(axis=1)
    span = float(np.ptp(reference_scores) or np.abs(reference_scores).max())
    if regression:
        differing, ties = ~(errors <= _SAME_VALUE * span), np.zeros(len(scores), bool)
    else:
        rows, table = np.arange(len(scores)), class_scores(reference_scores)
        ours, theirs = predictions(scores), predictions(reference_scores)
        ties = (ours != theirs) & (table[rows, theirs] - table[rows, ours] <= _TIE * span)
        differing = ((ours != theirs) & ~ties) | ~np.isfinite(errors)
    percent = 100 * float(differing.mean())
    if percent > MAX_DIFFERING_PERCENT:
        raise CheckError(
            f"The integer network and {reference} differ in {differing.sum():,} of {len(scores):,} "
            f"predictions ({percent:.2f}%; the limit is {MAX_DIFFERING_PERCENT}%), "
            f"first at sample {differing.argmax()}.",
            "This happens where sums land exactly on a quantiser's edge and float rounding decides "
            "their level. Train with batch norm or a bias before each quantiser, or another seed.",
        )
    return {
        "reference": reference,
        "samples": len(scores),
        "differing": int(differing.sum()),
        "ties": int(ties.sum()),
        "agreement_percent": 100 - percent,
        "max_score_error": float(errors.max()),
    }
