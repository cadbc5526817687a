"""Yosys' netlist of LUT layers: it is the same circuit, it is shallow, and it costs as priced."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from hwflow.basics.toolchain import find_tool
from hwflow.compiler.compile import compile_network
from hwflow.hardware.cost.lut_layer import resources
from hwflow.simulation.verilator import obtain_simulator
from hwflow.synthesis.depth import logic_depth
from hwflow.synthesis.inputs import cell_library
from hwflow.synthesis.netlist import write_core
from hwflow.synthesis.yosys import load_counts, synthesise
from tests.designs import fold
from tests.lut_layer.chains import lut_chain
from tests.networks import random_codes, random_network


@pytest.fixture(scope="module", params=["Pynq-Z2", "KV260"])
def synthesised(request, tmp_path_factory):
    widths, foldings = [200, 120, 24, 24, 24, 10], [(1, 20), (2, 120), (24, 3), (4, 24), (1, 1)]
    network, design = lut_chain(widths, foldings, 2, len(request.param), request.param)
    build = compile_network(network, design, tmp_path_factory.mktemp("build"))
    folder = tmp_path_factory.mktemp("synthesis")
    synthesise(build, folder)
    return build, folder


def test_no_path_has_more_than_four_luts_or_one_carry_chain(synthesised):
    depths = logic_depth(*synthesised)
    layers = [depths[f"layer{index}_matrix"] for index in range(5)]
    assert all(depth.shallow for depth in layers), layers
    assert max(depth.lut_levels for depth in layers) >= 3
    assert min(depth.carry_chains for depth in layers) == 1


def test_the_cost_terms_follow_the_counts(synthesised):
    build, folder = synthesised
    counts = load_counts(folder)
    for index, layer in enumerate(build.design.layers):
        lut, _, bram18 = resources(layer)
        counted = counts[f"layer{index}_matrix"]
        assert lut == pytest.approx(counted.lut, rel=0.3)
        assert bram18 == pytest.approx(counted.bram18, abs=1)
        assert counted.dsp == 0


def test_the_netlist_that_is_counted_computes_the_scores(tmp_path):
    network = random_network([40, 8, 3])
    design = fold(network.shape, [(1, 4), (1, 8)], kind="lut")
    build = compile_network(network, design, tmp_path / "build")
    synthesise(build, tmp_path / "synthesis")
    gates = tmp_path / "gates"
    gates.mkdir()
    write_core(build, tmp_path / "synthesis", gates, "write_verilog -noattr", "core.v")
    shutil.copy(cell_library(find_tool("yosys")) / "cells_sim.v", gates)
    simulator = obtain_simulator(replace(build, folder=gates, sources=("cells_sim.v", "core.v")))
    codes = random_codes(network, 50)
    np.testing.assert_array_equal(simulator.outputs(codes, 30), network.outputs(codes))
