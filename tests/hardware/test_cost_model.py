import json
import statistics
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.compiler.compile import compile_network
from hwflow.hardware.design import Design
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.simulation.verilator import obtain_simulator
from hwflow.synthesis.yosys import synthesise
from tests.designs import fold
from tests.networks import random_codes, random_network

HELD_OUT = Path(__file__).parents[2] / "benchmarks" / "measurements" / "held_out.jsonl"


def test_the_model_predicts_the_designs_outside_its_calibration():
    rows = [json.loads(line) for line in HELD_OUT.read_text().splitlines()]
    lut_errors = []
    for row in rows:
        estimate = estimate_design(Design.from_json(row["design"]))
        assert estimate.resources.dsp == row["dsp"]
        assert abs(estimate.resources.bram18 - row["bram18"]) <= 2
        assert estimate.cycles_per_sample == pytest.approx(row["cycles_per_sample"], rel=0.02)
        lut_errors.append(abs(estimate.resources.lut / row["lut"] - 1))
    assert len(rows) >= 15
    assert statistics.median(lut_errors) <= 0.1


@pytest.mark.parametrize(("simd", "beats"), [(32, 25), (25, 28)])
def test_bus_beats_follow_finns_byte_padding(simd, beats):
    design = fold(NetworkShape.mlp([800, 1], 2, 2, 2), [(1, simd)])
    assert estimate_design(design).bus_cycles["input"] == beats


def test_the_planned_fifos_make_simulation_match_the_plan(tmp_path):
    network = random_network([16, 16, 16, 16, 4])
    pins = [("dsp", 4, 1), ("dsp", 1, 4), ("lut", 2, 2), ("dsp", 1, 1)]
    folding = [{"kind": kind, "pe": pe, "simd": simd} for kind, pe, simd in pins]
    design = plan_design(network.shape, TargetSpec(folding=folding), Budget())
    bare = replace(design, layers=tuple(replace(layer, fifo_depth=0) for layer in design.layers))
    timings = []
    for name, built in (("planned", design), ("bare", bare)):
        (tmp_path / name).mkdir()
        timings.append(obtain_simulator(compile_network(network, built, tmp_path / name)).timing())
    estimate = estimate_design(design)
    assert timings[0].cycles_per_sample == estimate.cycles_per_sample == 64
    assert timings[0].latency_cycles == estimate.latency_cycles
    assert timings[1].cycles_per_sample > 64


def test_pinned_lanes_that_do_not_divide_keep_the_planned_cycles(tmp_path):
    network = random_network([8, 28, 2])
    folding = [{"kind": "dsp", "pe": 4, "simd": 8}, {"kind": "dsp", "pe": 2, "simd": 7}]
    design = plan_design(network.shape, TargetSpec(fps="max", folding=folding), Budget())
    simulator = obtain_simulator(compile_network(network, design, tmp_path))
    assert simulator.timing().cycles_per_sample == estimate_design(design).cycles_per_sample == 10
    codes = random_codes(network, 50)
    np.testing.assert_array_equal(simulator.outputs(codes, 30), network.outputs(codes))


def test_the_calibration_still_describes_todays_rtl(tmp_path_factory):
    network = random_network([48, 14, 3], 4, 4, 3)
    design = plan_design(network.shape, TargetSpec(fps=2e6), Budget())
    build = compile_network(network, design, tmp_path_factory.mktemp("rtl"))
    counted = synthesise(build, tmp_path_factory.mktemp("netlist"))
    estimated = estimate_design(design).resources
    assert (estimated.dsp, estimated.bram18) == (counted.dsp, counted.bram18)
    assert estimated.lut == pytest.approx(counted.lut, rel=0.15)
    assert estimated.ff == pytest.approx(counted.ff, rel=0.15)
