"""Runs a Pareto search, then trains its pick with three seeds and tests each on the RTL."""

import argparse
import time
import tomllib
from pathlib import Path
from statistics import mean

import hwflow

SEEDS = (0, 1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="such as examples/mnist-best.toml")
    parser.add_argument(
        "--mnist",
        "--fashion",
        dest="data",
        type=Path,
        help="a folder of IDX files; default: download",
    )
    parser.add_argument("--point", type=int, default=0, help="of the front")
    parser.add_argument("--output", type=Path, default=Path("runs"))
    options = parser.parse_args()
    config = tomllib.loads(options.config.read_text())
    config["search"]["point"] = options.point
    if options.data:
        config["data"]["path"] = str(options.data.absolute())
    folder = options.output / options.config.stem

    start = time.monotonic()
    search = hwflow.search(config, folder / "search", quiet=True).results["search"]
    print(*search["summary"], f"Search: {time.monotonic() - start:.0f} s", sep="\n", flush=True)
    del config["search"]
    config["model"] = {"hidden": search["selected"], **search["selected_bits"]}
    if search["selected_loss"]:
        config["train"]["loss"] = search["selected_loss"]
    proofs = []
    for seed in SEEDS:
        run = hwflow.compile(config | {"seed": seed}, folder / f"seed{seed}", quiet=True)
        proofs.append(proof := run.results["simulation"])
        print(
            f"Seed {seed}: Acc {proof['accuracy']:.2f}, Rob {proof['robustness']:.3f}, "
            f"{proof['mismatches']} mismatches, {proof['cycles_per_sample']} cycles per sample, "
            f"after {time.monotonic() - start:.0f} s",
            flush=True,
        )
    acc, rob = (mean(proof[key] for proof in proofs) for key in ("accuracy", "robustness"))
    print(f"Mean on the simulated RTL: Acc {acc:.2f}, Rob {rob:.3f}")


if __name__ == "__main__":
    main()
