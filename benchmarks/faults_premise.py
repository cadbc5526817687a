"""Does Rob, or rho, predict the damage that upsets do? Asked of the hot-to-cold walk on MNIST.

    python -m benchmarks.faults_premise runs/thermal-study/networks

benchmarks/thermal.py writes the networks. Rob and rho are as the search sees them, on validation
data; the damage is measured on the test set.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import norm

from hwflow.basics.budget import Budget
from hwflow.basics.statistics import mean_interval, paired_difference
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation.accumulated import accumulate_upsets
from hwflow.radiation.exhaustive import run_campaign

UPSETS = 512
PREDICTORS = {"robustness": "Rob", "rho": "rho", "accuracy": "Acc"}
DAMAGES = {
    "total": "Total flip rate",
    "per_bit": "Predictions changed per upset",
    "loss": f"Acc lost to {UPSETS} upsets",
}


def measure(network, test, seed):
    # No padding, which would differ from shape to shape.
    unfolded = [{"kind": "lut", "pe": 1, "simd": 1}] * len(network.layers)
    design = plan_design(network.shape, TargetSpec(fps=1, folding=unfolded), Budget())
    campaign = run_campaign(network, design, test.x, test.y)
    none, many = accumulate_upsets(
        network, design, test.x, test.y, campaign, trials=30, seed=seed, counts=[0, UPSETS]
    )
    return {
        "total": campaign.total_flip_rate,
        "per_bit": campaign.total_flip_rate * campaign.samples / campaign.bits,
        "loss": none["accuracy"]["mean"] - many["accuracy"]["mean"],
    }


def correlation(first, second, fitted):
    """Pearson's r with Fisher's 95% interval, after `fitted` means have been taken out."""
    r = np.corrcoef(first, second)[0, 1]
    reach = norm.ppf(0.975) / np.sqrt(len(first) - 2 - fitted)
    low, high = np.tanh(np.arctanh(r) + np.array([-reach, reach]))
    return f"{r:+.2f} ({low:+.2f} to {high:+.2f})"


def print_tables(runs):
    keys = ["robustness", "rho", *DAMAGES]
    print("| Step | Hidden | Rob | rho |", " | ".join(DAMAGES.values()), "|")
    for step, rows in runs.groupby("step"):
        means = [mean_interval(rows[key].to_numpy()) for key in keys]
        cells = [f"{mean.mean:.3g} ± {mean.high - mean.mean:.2g}" for mean in means]
        print(f"| {step} | {'-'.join(map(str, rows.hidden.iloc[0]))} |", " | ".join(cells), "|")
    numbers = runs[[*PREDICTORS, *DAMAGES]]
    within = numbers - numbers.groupby(runs.step).transform("mean")
    early = numbers[runs.step <= 16]
    print("\n| Networks | Predictor |", " | ".join(DAMAGES.values()), "|")
    for title, table, fitted in (
        (f"All {len(runs)}", numbers, 1),
        (f"Steps 0 to 16 ({len(early)})", early, 1),
        ("Within a shape", within, runs.step.nunique()),
    ):
        for key, name in PREDICTORS.items():
            cells = [correlation(table[key], table[damage], fitted) for damage in DAMAGES]
            print(f"| {title} | {name} |", " | ".join(cells), "|")
    for key, name in DAMAGES.items():
        by_step = runs.pivot(index="seed", columns="step", values=key)
        print(f"Step 8 less step 0, {name}:", paired_difference(by_step[8], by_step[0]))


def draw(runs, path):
    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2, sharey=True), PREDICTORS, strict=False):
        dots = axes.scatter(runs[key], runs.total, c=runs.step, s=18)
        axes.set_xlabel(PREDICTORS[key])
    figure.axes[0].set_ylabel(DAMAGES["total"])
    figure.colorbar(dots, label="Step of the walk")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("networks", type=Path)
    parser.add_argument("--output", type=Path, default=Path("runs/faults-premise"))
    arguments = parser.parse_args()
    test = load_dataset(DataSpec(name="mnist", path=arguments.mnist, noise=0.1), 0).test
    runs = pd.DataFrame(
        record | measure(IntegerNetwork.load(arguments.networks / record["file"]), test, seed)
        for seed, record in enumerate(json.loads((arguments.networks / "index.json").read_text()))
    )
    arguments.output.mkdir(parents=True, exist_ok=True)
    runs.to_json(arguments.output / "runs.json", orient="records")
    print_tables(runs)
    draw(runs, arguments.output / "premise.png")


if __name__ == "__main__":
    main()
