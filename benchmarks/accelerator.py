"""The fastest MNIST accelerators that fit a Pynq-Z2, with hwflow's LUT layer and with FINN's layer.

python -m benchmarks.accelerator [--mnist FOLDER] [DESIGN...]
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import hwflow
from hwflow.compiler.build import Build
from hwflow.synthesis.depth import logic_depth
from hwflow.synthesis.script import is_lut_layer
from hwflow.synthesis.yosys import synthesise

DESIGNS = {"w2a2": (2, {}), "w1a1": (1, {}), "w2a2-finn": (2, {"folding": [{"kind": "dsp"}] * 4})}


def config(bits: int, pins: dict[str, Any], mnist: Path | None) -> dict[str, Any]:
    widths = dict.fromkeys(("input_bits", "weight_bits", "activation_bits"), bits)
    return {
        "data": {"name": "mnist", **({"path": str(mnist.absolute())} if mnist else {})},
        "model": {"hidden": [64, 64, 64], **widths},
        "target": {"board": "Pynq-Z2", "clock_mhz": 100, "fps": "max", **pins},
    }


def measure(name: str, mnist: Path | None, scratch: Path) -> dict[str, Any]:
    results = hwflow.compile(config(*DESIGNS[name], mnist), scratch / "run", quiet=True).results
    build, simulation = Build.load(scratch / "run" / "hardware"), results["simulation"]
    started_s = os.times().children_user
    counts = synthesise(build, scratch / "synthesis")
    yosys_s = os.times().children_user - started_s
    depths = logic_depth(build, scratch / "synthesis")
    print(f"{name}: (PE, SIMD) {[(layer.pe, layer.simd) for layer in build.design.layers]}")
    print(
        f"  simulation: Acc {simulation['accuracy']:.2f}, {simulation['mismatches']} mismatches in "
        f"{simulation['samples']} images, {simulation['cycles_per_sample']:g} cycles an image, "
        f"latency {simulation['latency_cycles']}"
    )
    print(f"  Yosys: {counts}, in {yosys_s:.0f} s of CPU")
    for unit in build.units:
        if is_lut_layer(build, unit) or unit.role.endswith("converter"):
            print(f"  {unit.name}: {depths[unit.name]}")
    return {**simulation, "lut": counts.lut}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", help=f"any of {', '.join(DESIGNS)}; by default all")
    parser.add_argument("--mnist", type=Path, help="a folder of IDX files; by default a download")
    arguments = parser.parse_args()
    found = {}
    for name in arguments.designs or DESIGNS:
        with tempfile.TemporaryDirectory() as scratch:
            found[name] = measure(name, arguments.mnist, Path(scratch))
    if (ours := found.get("w2a2")) and (finn := found.get("w2a2-finn")):
        for key in ("cycles_per_sample", "latency_cycles", "lut"):
            print(f"FINN's layer over the LUT layer, {key}: {finn[key] / ours[key]:.2f}")


if __name__ == "__main__":
    main()
