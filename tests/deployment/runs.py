"""Output folders of random networks, and programs run on the virtual board."""

import json
import os
import shutil
import subprocess
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest

from hwflow.basics.boards import BOARDS
from hwflow.compiler.build import Build
from hwflow.compiler.compile import compile_network
from hwflow.deployment.bundle import write_bundle
from hwflow.deployment.environment import virtual_environment
from hwflow.deployment.virtual import add_placeholders
from hwflow.hardware.estimate import estimate_design
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.bundle import Bundle
from hwflow_board.encoding import InputQuantiser, ScoreDecoder
from hwflow_board.errors import ToolError
from hwflow_board.features import FeatureEncoder
from hwflow_board.manifest import Manifest
from tests.designs import fold
from tests.networks import random_network


def scaled_network(widths, input_bits, peak):
    """A random network for features in [0, peak], whose scores are not whole numbers."""
    levels, ones = 2**input_bits, np.ones(widths[-1])
    edges = np.linspace(0, peak, levels + 1, dtype=np.float32)[None, 1:-1]
    return replace(
        random_network(widths, input_bits),
        quantiser=InputQuantiser(edges),
        decoder=ScoreDecoder(ones / 2, ones / 7, ones / 3),
    )


def write_run(folder, network, design, encoder, raw, truth, **described):
    """What `hwflow compile` leaves: hardware/ and bundle/, and the network."""
    (folder / "hardware").mkdir(parents=True)
    build = compile_network(network, design, folder / "hardware")
    manifest = Manifest(
        board=design.board.name,
        clock_mhz=design.clock_mhz,
        encoder=encoder,
        quantiser=network.quantiser,
        input_stream=build.input_stream,
        output_stream=build.output_stream,
        decoder=network.decoder,
        network={"neurons": network.shape.neurons, "weights": network.shape.weights},
        resources={"estimate": asdict(estimate_design(design).resources)},
        **described,
    )
    write_bundle(folder / "bundle", manifest, raw, truth, network.scores(encoder.encode(raw)))
    network.save(folder / "network.npz")
    return folder


def image_run(folder, board="Pynq-Z2", clock_mhz=100, samples=300):
    """784-4-10 on 4-bit pixels, at 49 cycles an image. Most labels are the predictions."""
    network, rng = scaled_network((784, 4, 10), 4, 255), np.random.default_rng(0)
    design = fold(network.shape, [(4, 16), (2, 2)], board, clock_mhz)
    images = rng.integers(256, size=(samples, 28, 28), dtype=np.uint8)
    labels = network.scores(images.reshape(samples, -1)).argmax(axis=1)
    labels[::5] = rng.integers(10, size=len(labels[::5]))
    described = {"classes": tuple("abcdefghij"), "pixel_peak": 255, "budget": {"neurons": 8}}
    return write_run(
        folder, network, design, FeatureEncoder(784, peak=255), images, labels, **described
    )


def rewrite_bundle(folder, samples=None, **changes):
    """The same bundle with other manifest entries or another test set, and no bitstream."""
    bundle = Bundle.open(folder)
    samples, manifest = samples or bundle.samples(), replace(bundle.manifest, **changes)
    write_bundle(folder, manifest, samples.raw, samples.truth, samples.expected)


def loadable_copy(run, folder):
    """A copy of an output folder whose bundle the virtual board can load."""
    shutil.copytree(run, folder)
    add_placeholders(folder / "bundle", obtain_simulator(Build.load(folder / "hardware")))
    return folder


@cache
def board_variables(board):
    try:
        return virtual_environment(BOARDS[board])
    except ToolError as error:
        pytest.skip(f"the virtual board cannot be installed: {error.cause}")


def on_board(folder, *arguments, board="Pynq-Z2", **variables):
    """Run the virtual board's python3 in a bundle."""
    return subprocess.run(
        ["python3", *arguments],
        cwd=folder,
        env={**os.environ, **board_variables(board), **variables},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


def script_on_board(folder, source, **options):
    """The value that `source` leaves in `result`."""
    source += "\nimport json; print(json.dumps(result))"
    done = on_board(folder, "-c", source, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
