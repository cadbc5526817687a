"""Times the whole flow from an empty stage cache: python -m benchmarks.flow"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.stopwatch import Timing, time_program

HWFLOW = Path(sys.executable).with_name("hwflow")
EXAMPLE = Path(__file__).parents[1] / "examples/mnist.toml"
W1A1 = {"model.input_bits": 1, "model.weight_bits": 1, "model.activation_bits": 1}
W4A4 = {"model.input_bits": 8, "model.weight_bits": 4, "model.activation_bits": 4}
FASHION = {"data.name": "fashion-mnist"}
CASES = {
    "demo": None,
    "mnist": {},
    "mnist-w1a1": W1A1,
    "mnist-w4a4": W4A4,
    "mnist-w4a4-67-67-58": W4A4 | {"model.hidden": [67, 67, 58]},
    "fashion-w1a1": FASHION | W1A1,
    "fashion-w4a4": FASHION | W4A4,
}


def measure(name: str, folders: dict[str, Path | None], output: Path) -> None:
    arguments: list[str | Path] = ["-o", output]
    if (settings := CASES[name]) is not None:
        if folder := folders[name.split("-")[0]]:
            settings = settings | {"data.path": folder}
        arguments += [EXAMPLE, *(f"--set={key}={value}" for key, value in settings.items())]

    def from_empty_cache(*commands: str) -> list[Timing]:
        with tempfile.TemporaryDirectory() as stages:
            env = os.environ | {"HWFLOW_STAGES": stages}
            return [time_program([HWFLOW, command, *arguments], env) for command in commands]

    run, rerun = from_empty_cache("run", "run")
    results = json.loads((output / "results.json").read_text())
    simulation, used = results["simulation"], results["synthesis"]
    print(
        f"{name}: run {run.seconds:.0f} s, {run.peak_gb:.1f} GB, rerun {rerun.seconds:.2f} s; "
        f"Acc {simulation['accuracy']:.2f}, Rob {simulation['robustness']:.3f}, "
        f"{simulation['mismatches']} mismatches in {simulation['samples']}, "
        f"{simulation['cycles_per_sample']:.0f} cycles (simulation); "
        f"{used['lut']} LUT, {used['bram18']} BRAM18, {used['dsp']} DSP (Yosys); "
        f"stages {results['seconds']}",
        flush=True,
    )
    if name == "mnist":
        print(f"{name}: compile {from_empty_cache('compile')[0].seconds:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files, instead of a download")
    parser.add_argument("--fashion", type=Path, help="likewise")
    parser.add_argument("--output", type=Path, default=Path("runs/benchmarks"))
    args = parser.parse_args()
    time_program([HWFLOW, "doctor"])  # installing the tools is not timed
    print(f"--help: {min(time_program([HWFLOW, '--help']).seconds for _ in range(5)):.2f} s")
    for name in args.cases:
        measure(name, {"mnist": args.mnist, "fashion": args.fashion}, args.output / name)


if __name__ == "__main__":
    main()
