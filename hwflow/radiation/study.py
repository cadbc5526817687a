"""The whole radiation study of one design: the `faults` section of the results, and its CSV."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hwflow.basics.progress import Progress, silent
from hwflow.hardware.design import Design
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation.accumulated import accumulate_upsets
from hwflow.radiation.criticality import bits_holding_half, map_layers, rank_bits, write_ranking
from hwflow.radiation.exhaustive import run_campaign
from hwflow.radiation.scrubbing import find_limit, plan_scrubbing
from hwflow.radiation.spec import FaultSpec
from hwflow_board.metrics import evaluate, predictions
from hwflow_board.noise import sweep
from hwflow_board.sampling import spread_rows

RANKING_FILE = "faults.csv"
_ACCUMULATED_SAMPLES = 10_000
_WORST_SHOWN = 10
_TIME_UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3_600), ("minutes", 60))


def run_study(
    spec: FaultSpec,
    network: IntegerNetwork,
    design: Design,
    features: np.ndarray,
    truth: np.ndarray | None,
    folder: Path,
    *,
    seed: int = 0,
    pixel_peak: float | None = None,
    simulated_scores: Callable[[np.ndarray], np.ndarray] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Without `truth`, the network's own predictions stand for the labels.

    Images, which have a `pixel_peak`, are also tried under noise, through `simulated_scores`.
    """
    scores, labelled = network.scores(features), truth is not None
    truth = predictions(scores) if truth is None else truth
    metric = "mae" if truth.ndim == 2 else "accuracy"
    chosen = spread_rows(len(truth), _ACCUMULATED_SAMPLES)
    limit = find_limit(spec, evaluate(scores[chosen], truth[chosen]))

    start = time.perf_counter()
    campaign = run_campaign(
        network, design, features, truth, tolerance=spec.tolerance, progress=progress
    )
    seconds = time.perf_counter() - start
    ranking = rank_bits(campaign, metric)
    write_ranking(ranking, folder / RANKING_FILE)
    stored_bits = sum(memory.live.size for memory in campaign.weights + campaign.thresholds)
    curve = accumulate_upsets(
        network,
        design,
        features[chosen],
        truth[chosen],
        campaign,
        trials=spec.trials,
        seed=seed,
        progress=progress,
    )
    section = {
        "bits": campaign.bits,
        "inert_bits": stored_bits - campaign.bits,
        "critical_bits": len(ranking),
        "bits_holding_half": bits_holding_half(ranking),
        "samples": campaign.samples,
        "labelled": labelled,
        "exhaustive_seconds": seconds,
        "total_flip_rate": campaign.total_flip_rate,
        "layers": map_layers(campaign, design),
        "worst": ranking.head(_WORST_SHOWN).to_dict("records"),
        "accumulated": {"trials": spec.trials, "samples": len(chosen), "curve": curve},
        "scrubbing": plan_scrubbing(curve, limit, stored_bits, spec.upset_rate),
    }
    if metric == "mae":
        section["tolerance"] = spec.tolerance
    if pixel_peak is not None and simulated_scores is not None:
        progress(0, 1, "input noise, on the simulated RTL")
        chosen = spread_rows(len(truth), spec.noise_samples)
        section["noise"] = sweep(
            simulated_scores, features[chosen], truth[chosen], pixel_peak, seed=seed
        )
    return section | {"summary": _summarise(section)}


def _summarise(section: dict[str, Any]) -> list[str]:
    plan, worst = section["scrubbing"], section["worst"]
    single = (
        f"{section['critical_bits']:,} of {section['bits']:,} single upsets change any of "
        f"{section['samples']:,} predictions; the total flip rate is "
        f"{section['total_flip_rate']:.3g}."
    )
    if worst:
        single += f" The worst changes {worst[0]['predictions_changed'] / section['samples']:.1%}."
    kept = "MAE stays below {:.4g}" if plan["metric"] == "mae" else "Acc stays above {:.2f}"
    upsets = f"{plan['tolerated_upsets']:,.{0 if plan['tolerated_upsets'] >= 10 else 2}f}"
    many = (
        f"The mean {kept.format(plan['limit'])} for "
        f"{'' if plan['limit_reached'] else 'at least '}{upsets} random upsets"
    )
    if "interval_s" not in plan:
        return [single, f"{many}; set faults.upset_rate for a scrubbing interval."]
    unit, length_s = next(
        (entry for entry in _TIME_UNITS if plan["interval_s"] >= 2 * entry[1]), ("seconds", 1)
    )
    return [
        single,
        f"{many}: at {plan['upset_rate']:g} upsets per bit per day, "
        f"scrub every {plan['interval_s'] / length_s:.3g} {unit}.",
    ]
