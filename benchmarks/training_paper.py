"""The thermal paper's full recipe at 64-64-64 on noisy MNIST, beside its published means."""

import argparse
from pathlib import Path

import numpy as np

from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.selection.thermodynamics import inverse_temperatures
from hwflow.training.integer import integer_network
from hwflow.training.recipe import PAPER
from hwflow.training.spec import Candidate
from hwflow.training.stack import train_stack
from hwflow_board.metrics import evaluate

PUBLISHED = {"Acc": 86.27, "Rob": 0.335, "beta_1": 7.32, "beta_2": 7.22}  # Cormenier et al.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()

    dataset = load_dataset(DataSpec(name="mnist", path=arguments.mnist, noise=0.1), 0)
    candidates = [Candidate((64, 64, 64), 1, 1, 1, seed) for seed in range(arguments.seeds)]
    rows = []
    for outcome in train_stack(dataset.training, candidates, PAPER):
        network = integer_network(dataset.training, outcome.candidate, outcome.state)
        test = evaluate(network.scores(dataset.test.x), dataset.test.y)
        betas = inverse_temperatures(outcome.candidate.hidden, outcome.variances[1:-1])
        rows.append([test["accuracy"], test["robustness"], *betas])
        late = [point["validation"]["accuracy"] for point in outcome.curve[25:]]
        print(
            f"seed {outcome.candidate.seed}: {np.round(rows[-1], 3)}; "
            f"validation Acc in the second half: {min(late):.2f} to {max(late):.2f}"
        )
    for (name, published), values in zip(PUBLISHED.items(), np.transpose(rows), strict=True):
        print(f"{name}: {values.mean():.3f} (sd {values.std():.3f}), published {published}")


if __name__ == "__main__":
    main()
