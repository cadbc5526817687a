"""Times each command and its Python function: python -m benchmarks.commands

The inputs are a small table, and one with ten times its rows, features and neurons. The commands
run in order on one cache, so each is timed for the work that it adds.
"""

import argparse
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.stopwatch import time_program

HWFLOW = Path(sys.executable).with_name("hwflow")
SIZES = {"small": (5_000, 20, 16), "large": (50_000, 200, 160)}  # rows, features, layer width

CONFIG = """
[data]
path = "table.csv"
label = "label"
[model]
hidden = [{width}, {width}, {width}]
"""
SEARCH = "[search]\nsteps = 3\nseeds = 2\nepochs = 5\n"

COMMANDS = {
    "init new.toml": "init('new.toml')",
    "doctor": "doctor()",
    "topology --inputs 784 --outputs 10 --hidden 64": "topology(784, 10, hidden=[64])",
    "train a.toml": "train('a.toml')",
    "compile a.toml": "compile('a.toml')",
    "synth a.toml": "synth('a.toml')",
    "faults a.toml": "faults('a.toml')",
    "run a.toml": "run('a.toml')",
    "predict runs/a table.csv -o out.csv": "predict('runs/a', 'table.csv')",
    "deploy runs/a --virtual": "deploy('runs/a', virtual=True)",
    "search b.toml": "search('b.toml')",
    "report runs/a runs/b": "report('runs/a', 'runs/b')",
    "cache": "cache()",
}


def write_inputs(rows: int, features: int, width: int) -> None:
    x, y = make_classification(rows, features, n_informative=12, n_classes=5, random_state=0)
    table = pd.DataFrame(x.round(4)).add_prefix("x").assign(label=y)
    table.to_csv("table.csv", index=False)
    Path("a.toml").write_text(CONFIG.format(width=width))
    Path("b.toml").write_text(CONFIG.format(width=width) + SEARCH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument(
        "--through", nargs="+", choices=["cli", "python"], default=["cli", "python"]
    )
    args = parser.parse_args()
    for size in args.sizes:
        for interface in args.through:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                write_inputs(*SIZES[size])
                env = os.environ | {"HWFLOW_STAGES": str(Path(folder, "stages"))}
                for words, call in COMMANDS.items():
                    python = [sys.executable, "-c", f"import hwflow; hwflow.{call}"]
                    command = [HWFLOW, *words.split()] if interface == "cli" else python
                    timing = time_program(command, env)
                    print(
                        f"{size:<6}{interface:<7}{words.split()[0]:<9}"
                        f"{timing.seconds:7.1f} s{timing.peak_gb:6.2f} GB",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
