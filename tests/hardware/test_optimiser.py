import itertools
import json
import math
import subprocess
import sys
from dataclasses import astuple, replace

import numpy as np
import pytest
from pydantic import ValidationError

from hwflow.basics.boards import BOARDS, Resources
from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.hardware.design import Design
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.fit import check_fit
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow_board.errors import CheckError, InputError
from tests.designs import fold

MNIST = [784, 64, 64, 64, 10]
W4A4 = (8, 4, 4)


def plan(widths, bits, budget=None, **target):
    shape = NetworkShape.mlp(widths, *bits)
    return plan_design(shape, TargetSpec(**target), Budget(**budget or {}))


def bus_beats(values, lanes, bits, port_bits):
    sample_bits = values // lanes * math.ceil(lanes * bits / 8) * 8
    return sample_bits // math.gcd(sample_bits, port_bits)


def assert_legal(design, cycles):
    first, last, port_bits = design.layers[0], design.layers[-1], design.board.port_bits
    assert bus_beats(first.inputs, first.simd, first.input_bits, port_bits) <= cycles
    assert bus_beats(last.outputs, last.output_lanes, last.output_bits, port_bits) <= cycles
    for layer in design.layers:
        assert layer.inputs >= layer.shape.inputs
        assert layer.outputs >= layer.shape.outputs
        assert layer.inputs % layer.simd == layer.outputs % layer.pe == 0
        assert layer.pe % layer.output_lanes == 0
        assert layer.inputs * layer.outputs <= cycles * layer.pe * layer.simd
        assert (layer.threshold_pe is None) == (layer.shape.activation_bits is None)
    for layer, following in itertools.pairwise(design.layers):
        assert (layer.outputs, layer.output_bits) == (following.inputs, following.input_bits)
    assert Design.from_json(json.loads(json.dumps(design.to_json()))) == design


@pytest.mark.parametrize("seed", range(40))
def test_random_networks_get_legal_designs(seed):
    rng = np.random.default_rng(seed)
    widths = rng.integers(1, rng.choice([5, 60]), rng.integers(2, 7)).tolist()
    bits, cycles = rng.choice([1, 2, 3, 8], 3).tolist(), int(rng.integers(64, 500))
    assert_legal(plan(widths, bits, fps=1e8 / cycles, board=rng.choice(list(BOARDS))), cycles)


@pytest.mark.parametrize("widths", [[784, 67, 67, 58, 10], [593, 64, 64, 64, 1]])
def test_awkward_widths_are_padded_and_the_padding_is_reported(widths):
    design = plan(widths, W4A4, {"neurons": 192})
    assert_legal(design, 1000)
    report = json.loads(json.dumps(estimate_design(design).to_json()))
    assert report["dsp"] <= 36
    assert [layer["inputs"] for layer in report["layers"]] == widths[:-1]
    assert any(layer["padded_inputs"] > layer["inputs"] for layer in report["layers"])


def test_a_last_layer_may_have_thresholds():
    shape = NetworkShape(NetworkShape.mlp([600, 64, 1, 1], 1, 2, 1).layers[:-1])
    assert_legal(plan_design(shape, TargetSpec(), Budget()), 1000)


@pytest.mark.parametrize("cycles", [9, 14, 30])
def test_trying_every_folding_finds_nothing_cheaper(cycles):
    def price(design):
        used = np.array(astuple(estimate_design(design).resources))
        return (used / astuple(design.board.capacity)).sum()

    shape, prices = NetworkShape.mlp([8, 7, 3], *W4A4), []
    for pe, simd, last_pe, last_simd in itertools.product(
        range(1, 9), (1, 2, 4, 8), *[(1, 2, 3)] * 2
    ):
        first, last = fold(shape, [(pe, simd, 1), (last_pe, last_simd)]).layers
        design = Design("Pynq-Z2", 100, (first, replace(last, fifo_depth=last.input_beats + 2)))
        if pe <= first.input_beats and estimate_design(design).cycles_with_buses <= cycles:
            prices.append(price(design))
    assert price(plan(shape.widths, W4A4, fps=1e8 / cycles)) <= min(prices)


@pytest.mark.parametrize(("bits", "cycles"), [(2, 25), (1, 13)])
def test_the_fastest_small_network_runs_at_the_ports_limit_without_dsps(bits, cycles):
    design = plan(MNIST, (bits,) * 3, fps="max")
    assert_legal(design, cycles)
    estimate = estimate_design(design)
    assert estimate.resources.dsp == 0
    assert estimate.fps == 1e8 / cycles
    assert "the input bus" in estimate.limited_by


@pytest.mark.parametrize("budget", [{}, {"dsp": 40}, {"lut": 6000, "bram18": 20}])
def test_max_fits_and_one_cycle_less_does_not(budget):
    estimate = estimate_design(plan(MNIST, W4A4, budget, fps="max"))
    check_fit(estimate.resources, estimate.design.board, Budget(**budget), "The estimate")
    # A design of unknown LUT count keeps some headroom, which a stated rate may use up.
    faster = estimate.cycles_with_buses * (0.75 if "lut" in budget else 1) - 1
    with pytest.raises(InputError, match="cannot reach"):
        plan(MNIST, W4A4, budget, fps=1e8 / faster)


@pytest.mark.parametrize("budget", [{"bram18": 0}, {"bram18": 3}, {"dsp": 0}])
def test_a_budget_moves_work_to_other_resources(budget):
    free, bound = (plan(MNIST, (8, 2, 2), limits, fps=20_000) for limits in ({}, budget))
    check_fit(estimate_design(bound).resources, bound.board, Budget(**budget), "The estimate")
    assert estimate_design(free).resources.bram18 > 3


def test_weights_too_many_for_block_ram_spill_into_luts():
    design = plan([784, 640, 640, 640, 10], W4A4, fps=1000)
    assert {layer.weight_memory for layer in design.layers} == {"block", "distributed"}
    check_fit(estimate_design(design).resources, design.board, Budget(), "The estimate")


def test_pins_are_kept_and_the_rest_is_chosen():
    pins = [{"pe": 7, "simd": 30, "kind": "dsp", "memory": "block"}, {"simd": 5}]
    design = plan(MNIST, (2, 2, 2), folding=pins)
    first, second = design.layers[:2]
    assert (first.pe, first.simd, first.kind, first.weight_memory) == (7, 30, "dsp", "block")
    assert (first.inputs, second.inputs, second.simd) == (810, 70, 5)
    assert_legal(design, 1000)


def test_a_pinned_input_is_padded_until_its_dma_can_be_built():
    # Eight beats of 131 bytes would meet the 64-bit bus in a word of 8,384 bits.
    first = plan([8 * 131, 2], W4A4, folding=[{"simd": 131}], fps=1e5).layers[0]
    assert first.input_beats > 8


@pytest.mark.parametrize("seed", range(15))
def test_any_pinned_folding_can_be_built(seed):
    rng = np.random.default_rng(seed)
    lanes = rng.integers(1, 14, (3, 2)).tolist()
    pins = [{"pe": pe, "simd": simd, "kind": rng.choice(["dsp", "lut"])} for pe, simd in lanes]
    design = plan(rng.integers(1, 30, 4).tolist(), (2, 2, 2), folding=pins, fps=1000)
    assert [[layer.pe, layer.simd] for layer in design.layers] == lanes
    assert_legal(design, 100_000)


@pytest.mark.parametrize(
    ("widths", "bits", "options", "message"),
    [
        ([784, 1024, 1024, 1024, 10], W4A4, {}, "BRAM18"),
        ([784, 10**9, 10], W4A4, {}, "does not fit in memory"),
        (MNIST, (20, 4, 4), {}, "20-bit inputs"),
        (MNIST, W4A4, {"budget": {"neurons": 191}}, "budget.neurons is 191"),
        (MNIST, W4A4, {"budget": {"dsp": 3}}, "any speed.* 4 DSP slices, but budget.dsp is 3"),
        (MNIST, W4A4, {"fps": 1_000_000}, "DSP slices, but the Pynq-Z2 has 220"),
        (MNIST, W4A4, {"fps": 2_000_000}, "98 cycles to cross the 64-bit memory port"),
        (MNIST, W4A4, {"folding": [{"pe": 1, "simd": 1}]}, "pinned.* 50,176 cycles in layer 1"),
        (MNIST, W4A4, {"folding": [{}] * 5}, "5 entries"),
        (MNIST, W4A4, {"folding": [{"kind": "lut"}]}, "at most 2 bits"),
        ([1024, 2], W4A4, {"folding": [{"simd": 1024}]}, "wider than the 8,191 bits"),
        ([64, 800], (2, 2, 2), {"folding": [{"pe": 1024}]}, "wider than the 8,191 bits"),
    ],
)
def test_refusals_name_their_cause(widths, bits, options, message):
    with pytest.raises(InputError, match=message):
        plan(widths, bits, **options)


def test_the_rate_that_a_refusal_suggests_is_accepted():
    with pytest.raises(InputError) as refusal:
        plan(MNIST, W4A4, {"dsp": 17})
    fps = int(refusal.value.remedy.split()[3])
    assert estimate_design(plan(MNIST, W4A4, {"dsp": 17}, fps=fps)).fps >= fps


@pytest.mark.parametrize(
    "target",
    [
        {"fps": 0},
        {"fps": "fast"},
        {"fps": True},
        {"board": "Z3"},
        {"folding": [{"pe": 0}]},
        {"clock_mhz": 6},
        {"clock_mhz": 12.9},
    ],
)
def test_bad_targets_are_refused(target):
    with pytest.raises(ValidationError):
        TargetSpec(**target)


def test_the_fit_leaves_room_for_the_shell():
    board = BOARDS["Pynq-Z2"]
    check_fit(Resources(lut=46_200, dsp=220), board, Budget(), "Yosys")
    with pytest.raises(CheckError, match=r"Yosys counts 46,201 LUTs.*DMA shell.*budget.dsp is 8"):
        check_fit(Resources(lut=46_201, dsp=9), board, Budget(dsp=8), "Yosys")


def test_planning_imports_nothing_heavy():
    code = "import sys, hwflow.hardware.optimiser; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "scipy", "onnx", "numba", "pandas", "finn"} & set(loaded)
