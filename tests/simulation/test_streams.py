"""The RTL's handshakes and timing."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.random_networks import check
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.errors import ToolError
from tests.designs import fold
from tests.networks import random_codes, random_network
from tests.simulation.rtl import simulate

NETWORK = random_network([12, 6, 9, 4], weight_bits=3)


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    """No FIFOs, converters of uneven ratio, and a second layer that takes a sample in one beat."""
    design = fold(NETWORK.shape, [(6, 4, 2), (3, 6), (4, 2)])
    return simulate(NETWORK, design, tmp_path_factory.mktemp("streams"))


def test_a_sample_leaves_nothing_behind_for_the_next(simulator):
    codes = random_codes(NETWORK, 2)[[0, 1, 0]]
    first, between, again = simulator.outputs(codes).tolist()
    assert first == again != between


@pytest.mark.parametrize("stall_percent", [5, 30, 60, 90])
def test_random_stalls_at_both_ends_change_no_score(simulator, stall_percent):
    codes = random_codes(NETWORK, 2000)
    packed = simulator.build.input_stream.pack(codes)
    run = simulator.run(packed, stall_percent)
    assert run.finish_cycles[-1] > simulator.run(packed).finish_cycles[-1]
    outputs = simulator.build.output_stream.unpack(run.packed)
    np.testing.assert_array_equal(outputs, NETWORK.outputs(codes))


def test_without_hwflows_correction_finn_loses_sums_under_those_stalls(simulator, tmp_path):
    folder = shutil.copytree(simulator.build.folder, tmp_path / "uncorrected")
    unit = folder / "library/mvu_vvu_axi.sv"
    unit.write_text(unit.read_text().replace(" + (MW == SIMD? 2 : 0)", ""))
    uncorrected = obtain_simulator(replace(simulator.build, folder=folder), assertions=True)
    with pytest.raises(ToolError, match="Overflowing output queue"):
        uncorrected.outputs(random_codes(NETWORK, 2000), stall_percent=60)


def test_a_real_stall_is_reported_and_not_waited_on(simulator, tmp_path):
    folder = shutil.copytree(simulator.build.folder, tmp_path / "broken")
    top = folder / "hwflow_core.v"
    top.write_text(
        top.read_text().replace(".in1_V_tvalid(layer1_weights_tvalid)", ".in1_V_tvalid(0)")
    )
    broken = obtain_simulator(replace(simulator.build, folder=folder))
    with pytest.raises(ToolError, match=r"The core stalled, with \d+ samples sent and 0 received"):
        broken.outputs(random_codes(NETWORK, 100))


def test_input_that_ends_inside_a_sample_is_reported(simulator):
    with pytest.raises(ToolError, match="ends inside a sample"):
        simulator.run(np.zeros((1, simulator.build.input_stream.sample_bytes + 1), np.uint8))


def test_one_multiplier_on_784_by_64_finishes_in_the_cycles_that_it_must_take(tmp_path):
    network = random_network([784, 64, 2])
    simulator = simulate(network, fold(network.shape, [(1, 1), (1, 1)]), tmp_path)
    codes = random_codes(network, 3)
    np.testing.assert_array_equal(simulator.outputs(codes), network.outputs(codes))
    timing = simulator.timing()
    assert timing.cycles_per_sample == 784 * 64
    # The last layer's second neuron cannot start until its first has had all 64 inputs.
    assert 784 * 64 + 64 < timing.latency_cycles < 784 * 64 + 64 + 40


@pytest.mark.parametrize("seed", range(4))
def test_random_networks_and_designs_are_exact_under_stalls(seed):
    assert check(seed)["mismatches"] == 0
