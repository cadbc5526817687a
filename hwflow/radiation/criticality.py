"""Where the damage sits: by layer, neuron and bit position, and as a ranking of bits."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hwflow.hardware.design import Design
from hwflow.radiation.exhaustive import BitDamage, Campaign

MAX_RANKED_BITS = 1_000_000


def map_layers(campaign: Campaign, design: Design) -> list[dict[str, Any]]:
    def describe(memory: BitDamage) -> dict[str, Any]:
        return {
            "bits": int(memory.live.sum()),
            "critical_bits": int(np.count_nonzero(memory.changed)),
            "flip_rate": int(memory.changed.sum()) / campaign.samples,
            "flip_rate_by_position": (memory.changed.sum(axis=(0, 1)) / campaign.samples).tolist(),
            "flip_rate_by_neuron": (memory.changed.sum(axis=(1, 2)) / campaign.samples).tolist(),
        }

    return [
        {"kind": folding.kind, "weights": describe(weights), "thresholds": describe(thresholds)}
        for folding, weights, thresholds in zip(
            design.layers, campaign.weights, campaign.thresholds, strict=True
        )
    ]


def rank_bits(campaign: Campaign, metric: str) -> pd.DataFrame:
    """The bits that change a prediction, worst first. Layers count from 1, the rest from 0."""
    parts = []
    for name, memories in (("weight", campaign.weights), ("threshold", campaign.thresholds)):
        for layer, memory in enumerate(memories, start=1):
            neuron, index, bit = critical = np.nonzero(memory.changed)
            columns = {"layer": layer, "memory": name, "neuron": neuron, "index": index, "bit": bit}
            columns["predictions_changed"] = memory.changed[critical]
            columns[f"{metric}_change"] = memory.metric_change[critical]
            parts.append(pd.DataFrame(columns))
    bits = pd.concat(parts).sort_values("predictions_changed", ascending=False, kind="stable")
    return bits.set_axis(pd.RangeIndex(1, len(bits) + 1, name="rank"))


def write_ranking(ranking: pd.DataFrame, path: Path) -> None:
    table, change = ranking.head(MAX_RANKED_BITS), ranking.columns[-1]
    # Several times as fast as pandas' own float_format.
    table.assign(**{change: table[change].map("{:.6g}".format)}).to_csv(path)


def bits_holding_half(ranking: pd.DataFrame) -> int:
    """How few bits, the worst first, cause half of all changed predictions."""
    running = np.cumsum([0, *ranking["predictions_changed"]])
    return int(np.searchsorted(running, running[-1] / 2))
