"""The time to train the final MNIST model to the validation Acc of a plain Brevitas loop.

Both use one thread, so the times are CPU seconds. Numba's compilation is timed apart.
"""

import argparse
import os
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.training.brevitas_api import QuantLinear, QuantReLU
from hwflow.training.single import train_model
from hwflow.training.spec import ModelSpec, TrainSpec, resolve
from hwflow_board.metrics import accuracy

EPOCHS, BATCH = 40, 250


def plain_loop(data):
    """Brevitas' default quantisers at 2 bits, one-pixel shifts, and AdamW on one cycle."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    layers = [QuantReLU(bit_width=2)]
    for inputs, outputs in pairwise([data.features, 64, 64, 64, data.outputs]):
        layers += [
            QuantLinear(inputs, outputs, bias=False, weight_bit_width=2),
            torch.nn.BatchNorm1d(outputs),
            QuantReLU(bit_width=2),
        ]
    model = torch.nn.Sequential(*layers[:-1])
    images = torch.from_numpy(data.train.x / np.float32(data.peak)).view(-1, *data.image_shape)
    labels, steps = torch.from_numpy(data.train.y), len(images) // BATCH
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=EPOCHS * steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(images)).split(BATCH)[:steps]:
            shifted = images[rows].roll(torch.randint(-1, 2, (2,)).tolist(), (1, 2))
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(shifted.flatten(1)), labels[rows]).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        scores = model.eval()(torch.from_numpy(data.validation.x / np.float32(data.peak)))
    return accuracy(scores.numpy(), data.validation.y)


def ours(data, epochs):
    candidate, recipe = resolve(ModelSpec(), TrainSpec(epochs=epochs), data)
    return train_model(data, candidate, recipe).outcome.validation["accuracy"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    data = load_dataset(DataSpec(name="mnist", path=parser.parse_args().mnist), 0).training
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["NUMBA_CACHE_DIR"] = empty_cache
        for name, train in {
            f"plain loop, {EPOCHS} epochs": lambda: plain_loop(data),
            f"hwflow, {EPOCHS} epochs, with compilation": lambda: ours(data, EPOCHS),
            f"hwflow, {EPOCHS} epochs": lambda: ours(data, EPOCHS),
            f"hwflow, {EPOCHS // 4} epochs": lambda: ours(data, EPOCHS // 4),
        }.items():
            start = time.process_time()
            acc = train()
            print(f"{name}: {time.process_time() - start:.1f} s, Acc {acc:.2f}", flush=True)


if __name__ == "__main__":
    main()
