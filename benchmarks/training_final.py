"""The time to train the final MNIST model, against taking every step in Brevitas.

Both use one thread, so the times are CPU seconds. The kernels compile from an empty cache.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec
from hwflow.training.single import train_model
from hwflow.training.spec import ModelSpec, TrainSpec, resolve


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path, help="a folder of MNIST's IDX files")
    parser.add_argument("--epochs", type=int, default=40)
    arguments = parser.parse_args()

    data = load_dataset(DataSpec(name="mnist", path=arguments.mnist), 0).training
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["NUMBA_CACHE_DIR"] = empty_cache
        for name, only in (("first run", False), ("later runs", False), ("Brevitas only", True)):
            train = TrainSpec(epochs=arguments.epochs, brevitas_only=only)
            candidate, recipe = resolve(ModelSpec(), train, data)
            start = time.process_time()
            validation = train_model(data, candidate, recipe).outcome.validation
            seconds = time.process_time() - start
            print(
                f"{name}: {seconds:.1f} s, validation Acc {validation['accuracy']:.2f}", flush=True
            )


if __name__ == "__main__":
    main()
