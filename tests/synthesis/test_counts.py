"""Yosys' counts of FINN's units, and the steps that make them fair."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from hwflow.basics.boards import Resources
from hwflow.basics.toolchain import find_tool
from hwflow.compiler.compile import compile_network
from hwflow.simulation.verilator import obtain_simulator
from hwflow.synthesis.inputs import cell_library, copy_inputs
from hwflow.synthesis.primitives import resources_of
from hwflow.synthesis.yosys import load_counts, synthesise
from hwflow_board.errors import ToolError
from tests.designs import fold
from tests.networks import random_codes, random_network


def finn_build(board, folder):
    """Its first layer's weights are in block RAM, and its second's in LUTs."""
    network = random_network([32, 32, 40], 4, 4, 4)
    design = fold(network.shape, [(4, 8, 2), (1, 1)], board, fifo_depth=30)
    first, second = design.layers
    design = replace(design, layers=(replace(first, weight_memory="block"), second))
    return network, compile_network(network, design, folder)


@pytest.mark.parametrize("board", ["Pynq-Z2", "Ultra96"])
def test_both_families_count_dsps_queues_and_memories(board, tmp_path):
    odd = tmp_path / 'it\'s a "folder"; #1'
    _, build = finn_build(board, odd / "build")
    total = synthesise(build, odd / "synthesis")
    counts = load_counts(shutil.move(odd / "synthesis", tmp_path / "moved"))
    assert total == sum(counts.values(), Resources())
    assert list(counts) == [unit.name for unit in build.units]
    assert total.dsp == 8 + 1  # four 4-bit weights share a slice
    # 30 beats of 32 bits: a LUT and an output flip-flop for each bit, and a little control.
    assert 32 < counts["layer0_fifo"].lut < 64
    assert 32 < counts["layer0_fifo"].ff < 64
    assert counts["layer0_weights"].bram18 == 4  # 128 bits wide, at 36 for a block
    assert counts["layer1_weights"].bram18 == 0
    assert 0 < counts["layer1_weights"].lut - 32 * 40 * 8 / 64 < 100  # FINN pads a word to a byte


def test_the_shift_registers_that_yosys_reads_act_as_finns_queues(tmp_path):
    network, build = finn_build("Pynq-Z2", tmp_path / "build")
    yosys, copy = find_tool("yosys"), tmp_path / "copy"
    copy_inputs(build, yosys, copy)
    shutil.copy(cell_library(yosys) / "cells_sim.v", copy)
    assert sum(".tap);" in path.read_text() for path in (copy / "library").iterdir()) == 4
    sources = ("cells_sim.v", "tapped_shift_register.sv", *build.sources)
    simulator = obtain_simulator(replace(build, folder=copy, sources=sources))
    codes = random_codes(network, 40)
    np.testing.assert_array_equal(simulator.outputs(codes, 70), network.outputs(codes))


def test_memories_and_shift_registers_count_as_the_luts_they_fill():
    cells = {"LUT6": 3, "SRLC32E": 5, "RAM64M": 2, "RAM32M16": 1, "ROM256X1": 1, "CARRY4": 9}
    cells |= {"FDRE": 6, "FDSE": 1, "RAMB36E1": 2, "RAMB18E2": 1, "DSP48E2": 2}
    assert resources_of(cells) == Resources(lut=3 + 5 + 8 + 8 + 4, ff=7, bram18=5, dsp=2)


def test_an_unknown_cell_is_never_counted_as_free():
    with pytest.raises(ToolError, match="cannot count: URAM288"):
        resources_of({"LUT6": 1, "URAM288": 1})
