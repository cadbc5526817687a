"""Networks trained per hour: the stack against a plain Brevitas loop, on a thermal sweep.

Both sides use the paper's recipe on noisy MNIST, hold the data in memory and use every core. The
stack trains the whole sweep, and compiles from an empty cache within its time. Brevitas trains an
evenly spaced sample of the sweep, in one process for each core, which suits it better than threads.
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from hwflow.basics.statistics import paired_difference
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.training.recipe import PAPER
from hwflow.training.spec import Candidate
from hwflow_board.metrics import accuracy


def plain_brevitas(data, candidate, recipe):
    """Brevitas' own example network and loss, which the paper used. Gives Acc and seconds."""
    import torch
    from brevitas_examples.bnn_pynq.models.FC import FC
    from brevitas_examples.bnn_pynq.models.losses import SqrHingeLoss

    torch.set_num_threads(1)
    torch.manual_seed(candidate.seed)
    images = torch.from_numpy(data.train.x / np.float32(data.peak))
    targets = 2 * torch.eye(data.outputs)[data.train.y] - 1
    model, loss = FC(data.outputs, 1, 1, 1, 1, candidate.hidden), SqrHingeLoss()
    optimiser = torch.optim.Adam(model.parameters())
    steps = len(images) // recipe.batch_size
    start = time.perf_counter()
    for epoch in range(recipe.epochs):
        for step, rows in enumerate(torch.randperm(len(images)).split(recipe.batch_size)[:steps]):
            done = (epoch + (step + 0.5) / steps) / recipe.epochs
            optimiser.param_groups[0]["lr"] = recipe.weight_rate * float(recipe.rate_factors(done))
            clean = images[rows]
            noisy = torch.where(torch.rand_like(clean) < data.noise, 1 - clean, clean)
            optimiser.zero_grad()
            loss(model(noisy), targets[rows]).backward()
            optimiser.step()
            model.clip_weights(-1, 1)
    with torch.no_grad():
        scores = model.eval()(torch.from_numpy(data.validation.x / np.float32(data.peak)))
    return accuracy(scores.numpy(), data.validation.y), time.perf_counter() - start


def stacked(data, candidates, recipe, cores):
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["NUMBA_CACHE_DIR"] = empty_cache
        from hwflow.training.stack import train_stack

        outcomes = train_stack(data, candidates, recipe, curve_points=1, threads=cores)
    return [outcome.validation["accuracy"] for outcome in outcomes], time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; default: download")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--sample", type=int, default=4, help="networks for Brevitas, of 62")
    arguments = parser.parse_args()

    data = load_dataset(DataSpec(name="mnist", path=arguments.mnist, noise=0.1), 0).training
    recipe, cores = replace(PAPER, epochs=arguments.epochs), len(os.sched_getaffinity(0))
    sweep = [
        Candidate((64 + step, 64 + step, 64 - 2 * step), 1, 1, 1, seed)
        for step in range(31)
        for seed in range(2)
    ]
    ours, seconds = stacked(data, sweep, recipe, cores)
    our_rate = 3600 * len(sweep) / seconds
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"stack: {len(sweep)} in {seconds:.1f} s, {our_rate:,.0f} an hour, {peak_gb:.2f} GB")

    sample = [int((i + 0.5) * len(sweep) / arguments.sample) for i in range(arguments.sample)]
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        jobs = [pool.submit(plain_brevitas, data, sweep[index], recipe) for index in sample]
        theirs, times = zip(*(job.result() for job in jobs), strict=True)
    their_rate = 3600 * cores / np.mean(times)
    print(f"Brevitas: {len(sample)} at {np.mean(times):.1f} s each, {their_rate:,.0f} an hour")
    print(f"ratio: {our_rate / their_rate:.1f}")
    for index, acc in zip(sample, theirs, strict=True):
        print(f"{sweep[index].hidden}: Acc {ours[index]:.2f} stacked, {acc:.2f} with Brevitas")
    print("difference:", paired_difference([ours[index] for index in sample], theirs))


if __name__ == "__main__":
    main()
