"""The generated RTL in Verilator, against the integer network."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwflow.basics.process import run_tool
from hwflow.basics.toolchain import find_tool
from hwflow.compiler.build import Build
from hwflow.compiler.compile import compile_network
from hwflow.hardware.lut_layer import memory, pipeline
from hwflow.hardware.lut_layer.verilog import layer_verilog
from hwflow.network.integer import Layer
from hwflow.simulation.bench import read_trace
from hwflow.simulation.verilator import obtain_simulator
from tests.designs import fold
from tests.lut_layer.chains import lut_chain
from tests.networks import random_codes, random_network
from tests.simulation.rtl import simulate


def drawn_chain(seed):
    rng = np.random.default_rng(seed)
    widths = rng.integers(12, 60, 7).tolist()
    pes, simds = rng.choice([1, 2, 3, 4, 6, 12], 6), rng.integers(1, 40, 6)
    return widths, list(zip(pes.tolist(), simds.tolist(), strict=True)), int(rng.integers(1, 5))


CHAINS = {
    # One beat or one pass or both; single lanes; and no converter to hide a handshake.
    "corners": (
        [24, 24, 24, 24, 24, 24, 7],
        [(24, 24), (1, 24), (24, 1), (2, 24), (1, 2), (1, 1)],
        2,
    ),
    "deep trees": ([211, 130, 20, 3], [(5, 211), (2, 65), (3, 10)], 8),
    **{f"drawn {seed}": drawn_chain(seed) for seed in range(2)},
}


@pytest.fixture(scope="module", params=CHAINS)
def chain(request, tmp_path_factory):
    network, design = lut_chain(*CHAINS[request.param], seed=list(CHAINS).index(request.param))
    return network, simulate(network, design, tmp_path_factory.mktemp("chain"))


def traced(simulator, codes, stall_percent):
    run = simulator.run(simulator.build.input_stream.pack(codes), stall_percent, trace=True)
    return read_trace(simulator.build, run.printed)


@settings(max_examples=6)
@given(seed=st.integers(0, 1000), stall_percent=st.integers(0, 95))
def test_every_layer_is_exact_under_random_stalls(chain, seed, stall_percent):
    network, simulator = chain
    codes = random_codes(network, 60, seed)
    expected = network.trace(codes)
    assert len(np.unique(expected[-1], axis=0)) > 10
    for found, wanted in zip(traced(simulator, codes, stall_percent), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("weight", [-1, 1])
def test_the_greatest_sums_do_not_overflow(chain, weight, tmp_path):
    network, simulator = chain
    layers = []
    for layer, shape in zip(network.layers, network.shape.layers, strict=True):
        thresholds = layer.thresholds
        if thresholds is not None:  # the top level needs all of the greatest sum
            greatest = shape.inputs * (2**shape.input_bits - 1)
            thresholds = np.full_like(thresholds, weight * greatest)
        layers.append(Layer(np.full_like(layer.weights, weight), layer.weight_bits, thresholds))
    extreme = replace(network, layers=tuple(layers))
    rebuilt = obtain_simulator(
        compile_network(extreme, simulator.build.design, tmp_path), assertions=True
    )
    assert rebuilt.executable == simulator.executable
    codes = np.full((3, network.shape.widths[0]), 2**network.quantiser.bits - 1, np.uint8)
    codes[1], codes[2, 0] = 0, codes[2, 0] - 1
    for found, wanted in zip(traced(rebuilt, codes, 0), extreme.trace(codes), strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_the_model_of_the_memories_holds_for_any_contents(chain, tmp_path):
    """Codes that training never gives, and limits in any order."""
    network, simulator = chain
    build = Build.load(shutil.copytree(simulator.build.folder, tmp_path / "altered"))
    rng, x = np.random.default_rng(1), random_codes(network, 40)
    inputs = np.pad(x, [(0, 0), (0, build.design.layers[0].inputs - x.shape[1])])
    expected = []
    for index, folding in enumerate(build.design.layers):
        codes = rng.integers(2**folding.weight_bits, size=(folding.inputs, folding.outputs))
        weights = memory.weight_values(folding, codes)
        sums = inputs @ weights.astype(int) + memory.top_code(folding) * (weights < 0).sum(axis=0)
        limits = sums[rng.integers(len(x), size=memory.limits_per_neuron(folding))].T
        limits[-1] = 2 ** memory.sum_bits(folding) - 1
        for name, text in memory.memory_files(folding, codes, limits).items():
            (build.folder / f"layer{index}_matrix" / name).write_text(text)
        inputs = memory.respond(folding, codes, limits, inputs)
        expected.append(inputs[:, : folding.shape.outputs])
    for found, wanted in zip(traced(replace(simulator, build=build), x, 30), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("pe", "simd", "weight_memory"),
    [(6, 40, "distributed"), (2, 20, "block"), (6, 20, "distributed")],
)
def test_cycles_and_latency_are_as_planned(pe, simd, weight_memory, tmp_path):
    network = random_network([40, 6])
    design = fold(network.shape, [(pe, simd)], kind="lut", weight_memory=weight_memory)
    (layer,) = design.layers
    timing = simulate(network, design, tmp_path).timing()
    assert timing.cycles_per_sample == (40 // simd) * (6 // pe)
    assert timing.latency_cycles == layer.cycles + pipeline.latency_cycles(layer)


def test_it_is_plain_verilog_2001(tmp_path):
    """Vivado's block design takes no SystemVerilog as a module's top."""
    _, design = lut_chain(*CHAINS["corners"], seed=0)
    odd_folder = tmp_path / 'a "quoted\\ folder'
    layers = (
        layer_verilog(f, f"layer{index}", odd_folder) for index, f in enumerate(design.layers)
    )
    (tmp_path / "layers.v").write_text("".join(layers))
    options = ["--lint-only", "--default-language", "1364-2001", "-Wno-WIDTH", "-Wno-MULTITOP"]
    printed = run_tool(
        "Verilator",
        [find_tool("verilator").path, *options, "layers.v"],
        log=tmp_path / "log",
        timeout_s=300,
    )
    assert "%Warning" not in printed
