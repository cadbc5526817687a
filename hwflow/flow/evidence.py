"""What the results say about a set of scores, beyond the metrics: enough to draw the report."""

from typing import Any

import numpy as np

from hwflow_board import metrics

_MARGIN_BINS = 50
_SCATTER_ROWS = 500


def describe_scores(scores: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    section = {**metrics.evaluate(scores, truth), "samples": len(scores)}
    if truth.ndim == 2:
        shown = slice(None, None, -(-len(scores) // _SCATTER_ROWS))
        return section | {
            "scatter": {"truth": truth[shown].tolist(), "scores": scores[shown].tolist()}
        }
    counts, edges = np.histogram(metrics.margins(scores, truth), _MARGIN_BINS, range=(-1, 1))
    return section | {
        "confusion": metrics.confusion(scores, truth).tolist(),
        "margins": {"edges": edges.round(6).tolist(), "counts": counts.tolist()},
    }
