"""Times RTL generation and simulation beside the tools' defaults: python -m benchmarks.compiler

The network is 784-64-64-64-10 at 2 bits, with random weights, which cost as much as trained ones.
Both sides get the same design, the same harness and every core. The peer needs make.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwflow.basics.budget import Budget
from hwflow.basics.store import Store
from hwflow.basics.toolchain import find_tool
from hwflow.compiler.compile import compile_network
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.padding import pad_network
from hwflow.hardware.spec import TargetSpec
from hwflow.simulation.bench import bench_source
from hwflow.simulation.verilator import HARNESS, obtain_simulator, stream_constants
from tests.networks import random_codes, random_network

TARGETS = {
    "dsp": TargetSpec(folding=[{"kind": "dsp"}] * 4),
    "max": TargetSpec(fps="max"),
}
PLAIN_FINN = """
import sys
from hwflow.compiler.adapter import generate
generate.write_memories_exactly = lambda: None
generate.main(*sys.argv[1:])
"""


@contextmanager
def timed(seconds, name):
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start


def plain_finn(network, design, folder):
    """The same steps, with all of FINN's imports and its own writer of memory files."""
    folder.mkdir()
    pad_network(network, design).save(folder / "network.npz")
    (folder / "design.json").write_text(json.dumps(design.to_json()))
    env = {**os.environ, "FINN_BUILD_DIR": str(folder), "FINN_SETTINGS": str(folder / "none.yaml")}
    command = [sys.executable, "-c", PLAIN_FINN, "network.npz", "design.json", "listing.json"]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)


def plain_verilator(build, folder):
    folder.mkdir()
    (folder / "bench.sv").write_text(bench_source(build))
    constants = " ".join(f"-D{name}={value}" for name, value in stream_constants(build).items())
    command = [
        *(find_tool("verilator").path, "--cc", "--exe", "--build", "-j", "0", "--Mdir", folder),
        *("--top-module", "bench", "--no-timing", "-Wno-fatal", "-CFLAGS", constants),
        *("-MAKEFLAGS", "CXX=c++ LINK=c++ AR=ar", *build.sources, folder / "bench.sv", HARNESS),
    ]
    subprocess.run(command, cwd=build.folder, check=True, capture_output=True)
    return folder / "Vbench"


def measure(target, samples, root, store):
    network = random_network([784, 64, 64, 64, 10])
    design, codes = plan_design(network.shape, target, Budget()), random_codes(network, samples)
    ours, peer = {}, {}
    with timed(ours, "FINN"):
        build = compile_network(network, design, root / "build")
    with timed(peer, "FINN"):
        plain_finn(network, design, root / "finn")
    for name in build.memory_files:
        assert (root / "finn" / name).read_bytes() == (build.folder / name).read_bytes(), name
    with timed(ours, "build"):
        simulator = obtain_simulator(build, store)
    with timed(peer, "build"):
        plain = replace(simulator, executable=plain_verilator(build, root / "verilator"))
    for seconds, link in ((ours, simulator), (peer, plain)):
        with timed(seconds, "run"):
            packed = np.concatenate(list(link.exchange([build.input_stream.pack(codes)])))
        assert (build.output_stream.unpack(packed) == network.outputs(codes)).all()
    print([layer.kind for layer in design.layers], simulator.timing())
    for step, seconds in ours.items():
        print(f"  {step:6}{seconds:7.1f} s{peer[step]:7.1f} s{peer[step] / seconds:6.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--samples", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        # The first target also pays for Verilator's library, which hwflow compiles once.
        store = Store(Path(name, "stages"))
        for target in arguments.targets:
            print(f"{target}: hwflow, the tools' defaults, and their ratio", flush=True)
            measure(TARGETS[target], arguments.samples, Path(name, target), store)


if __name__ == "__main__":
    main()
