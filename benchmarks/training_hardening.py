"""What `train.harden` gains and costs on MNIST, at the same widths, bits and folding."""

import argparse
from pathlib import Path

import numpy as np

from hwflow.basics.budget import Budget
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.radiation.exhaustive import total_flip_rate
from hwflow.training.integer import integer_network
from hwflow.training.single import train_model
from hwflow.training.spec import ModelSpec, TrainSpec, resolve
from hwflow_board.metrics import evaluate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, help="for both; otherwise each takes its default")
    arguments = parser.parse_args()

    dataset = load_dataset(DataSpec(name="mnist", path=arguments.mnist), 0)
    data, test = dataset.training, dataset.test
    shape = resolve(ModelSpec(), TrainSpec(), data)[0].shape(data)
    designs = [
        plan_design(shape, TargetSpec(folding=[{"kind": kind}] * 4), Budget())
        for kind in ("lut", "dsp")
    ]
    print("harden epochs seed: Acc, Rob, total_flip_rate on LUT layers and on FINN's")
    for harden in (False, True):
        rows = []
        for seed in range(arguments.seeds):
            train = TrainSpec(epochs=arguments.epochs, harden=harden)
            candidate, recipe = resolve(ModelSpec(), train, data, seed)
            state = train_model(data, candidate, recipe).outcome.state
            network = integer_network(data, candidate, state)
            metrics = evaluate(network.scores(test.x), test.y)
            rates = [total_flip_rate(network, design, test.x) for design in designs]
            rows.append([metrics["accuracy"], metrics["robustness"], *rates])
            print(harden, recipe.epochs, seed, np.round(rows[-1], 3), flush=True)
        print(harden, "mean", np.mean(rows, axis=0).round(3), "sd", np.std(rows, axis=0).round(3))


if __name__ == "__main__":
    main()
