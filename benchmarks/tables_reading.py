"""Times reading, splitting and encoding a large table against pandas' reading alone.

Each measurement is a fresh process, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec


def write_table(path: Path, rows: int, columns: int, digits: int) -> None:
    """Normal, long-tailed and whole numbers, some with gaps, two text columns and a label."""
    rng = np.random.default_rng(0)
    table = {}
    for place in range(columns - 3):
        values = rng.normal(size=rows)
        values = (values, np.exp(values), np.rint(100 * values))[place % 3].round(digits)
        gaps = rng.random(rows) < 0.01 if place % 10 == 0 else None
        table[f"sensor_{place}"] = pa.array(values, mask=gaps)
    for name, choices in (("mode", "ABCD"), ("site", "XYZ"), ("label", ("ok", "drift", "fault"))):
        table[name] = pa.array(list(choices)).take(rng.integers(len(choices), size=rows))
    pyarrow.csv.write_csv(pa.table(table), path)


def read_with_pandas(path: Path) -> None:
    pd.read_csv(path)


def read_with_hwflow(path: Path) -> None:
    load_dataset(DataSpec(path=path, label="label"), seed=0)


def measure(read: Callable[[Path], None], path: Path) -> tuple[float, float]:
    """CPU seconds and peak gigabytes. Both readers use one core."""
    start = time.process_time()
    read(path)
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--digits", type=int, default=4, help="decimals of each number")
    options = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
        path = Path(folder, "table.csv")
        pool.apply(write_table, (path, options.rows, options.columns, options.digits))
        print(f"{options.rows:,} x {options.columns}, {path.stat().st_size / 1e6:.0f} MB")
        peer_s, peer_gb = pool.apply(measure, (read_with_pandas, path))
        own_s, own_gb = pool.apply(measure, (read_with_hwflow, path))
    print(f"pandas.read_csv  {peer_s:5.2f} s  {peer_gb:.2f} GB")
    print(f"load_dataset     {own_s:5.2f} s  {own_gb:.2f} GB  {own_s / peer_s:.2f} times pandas")


if __name__ == "__main__":
    main()
