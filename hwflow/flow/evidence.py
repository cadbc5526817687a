"""What is kept of a network, trained or imported: its files, and its sections of the results."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hwflow.data.dataset import Dataset
from hwflow.flow.output import ENCODER, NETWORK
from hwflow.flow.stages import Facts
from hwflow.network.agreement import check_agreement
from hwflow.network.integer import IntegerNetwork
from hwflow_board import metrics
from hwflow_board.features import FeatureEncoder
from hwflow_board.sampling import spread_rows

_MARGIN_BINS = 50
_SCATTER_ROWS = 500


def load_encoder(path: Path) -> FeatureEncoder:
    return FeatureEncoder.from_json(json.loads(path.read_bytes()))


def save_network(network: IntegerNetwork, dataset: Dataset | None, folder: Path) -> None:
    encoder = dataset.encoder if dataset else FeatureEncoder.plain(network.shape.widths[0])
    (folder / ENCODER).write_text(json.dumps(encoder.to_json()))
    network.save(folder / NETWORK)


def describe_network(
    network: IntegerNetwork,
    dataset: Dataset | None,
    features: np.ndarray,
    reference_scores: np.ndarray,
    reference: str,
    regression: bool,
) -> Facts:
    """The results' sections on a network, once it agrees with the model that it was read from."""
    scores, shape = network.scores(features), network.shape
    agreement = check_agreement(
        scores, reference_scores, reference=reference, regression=regression
    )
    sections: Facts = {
        "network": {
            "hidden": shape.hidden,
            "neurons": shape.neurons,
            "weights": shape.weights,
            "layers": [asdict(layer) for layer in shape.layers],
            "notes": [],
            "sha256": network.digest,
        },
        "agreement": agreement,
    }
    return sections | ({"test": _describe_scores(scores, dataset.test.y)} if dataset else {})


def _describe_scores(scores: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    section = {**metrics.evaluate(scores, truth), "samples": len(scores)}
    if truth.ndim == 2:
        shown = spread_rows(len(scores), _SCATTER_ROWS)
        return section | {
            "scatter": {"truth": truth[shown].tolist(), "scores": scores[shown].tolist()}
        }
    counts, edges = np.histogram(metrics.margins(scores, truth), _MARGIN_BINS, range=(-1, 1))
    return section | {
        "confusion": metrics.confusion(scores, truth).tolist(),
        "margins": {"edges": edges.round(6).tolist(), "counts": counts.tolist()},
    }
