import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import onnx
import pytest

from hwflow.basics.digest import folder_digests
from hwflow.compiler.build import GRAPH, Build
from hwflow.compiler.cells import threshold_cell, weight_cell
from hwflow.compiler.compile import compile_network
from hwflow.compiler.library import PORTABILITY, fixed
from hwflow_board.errors import InputError, ToolError
from tests.designs import fold
from tests.networks import random_network

NETWORK = random_network([11, 7, 5], input_bits=4, weight_bits=3, activation_bits=3)
DESIGN = fold(NETWORK.shape, [(4, 3, 2), (3, 4)], fifo_depth=8, weight_memory="block")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return compile_network(NETWORK, DESIGN, tmp_path_factory.mktemp("build"))


def test_the_graph_is_all_rtl_and_folded_as_designed(build):
    nodes = {node.name: node for node in onnx.load(build.folder / GRAPH).graph.node}
    assert [(name, node.op_type) for name, node in nodes.items()] == [
        ("layer0_fifo", "StreamingFIFO_rtl"),
        ("layer0_matrix", "MVAU_rtl"),
        ("layer0_sums_converter", "StreamingDataWidthConverter_rtl"),
        ("layer0_thresholds", "Thresholding_rtl"),
        ("layer0_converter", "StreamingDataWidthConverter_rtl"),
        ("layer1_fifo", "StreamingFIFO_rtl"),
        ("layer1_matrix", "MVAU_rtl"),
    ]
    found = {a.name: onnx.helper.get_attribute_value(a) for a in nodes["layer0_matrix"].attribute}
    wanted = {"MW": 12, "MH": 8, "PE": 4, "SIMD": 3, "ram_style": b"block"}
    assert {name: found[name] for name in wanted} == wanted


def test_a_build_is_the_same_wherever_and_whenever_it_is_made(build, tmp_path, monkeypatch):
    monkeypatch.setenv("FINN_RTLLIB", str(tmp_path / "another FINN"))
    again = compile_network(NETWORK, DESIGN, tmp_path / 'Zoë\'s "folder"')
    assert folder_digests(again.folder) == folder_digests(build.folder)
    assert Build.load(build.folder) == build


def test_cells_hold_every_weight_and_threshold(build):
    for index, (layer, folding) in enumerate(zip(NETWORK.layers, DESIGN.layers, strict=True)):
        for place, weight in np.ndenumerate(layer.weights):
            stored = weight_cell(DESIGN, index, *place).read(build.folder)
            assert stored == weight % 2**folding.weight_bits
    for place, threshold in np.ndenumerate(NETWORK.layers[0].thresholds):
        stored = threshold_cell(DESIGN, 0, *place).read(build.folder)
        assert stored == threshold % 2 ** DESIGN.layers[0].accumulator_bits


def test_flipping_a_bit_changes_no_other(build, tmp_path):
    folder = shutil.copytree(build.folder, tmp_path / "copy")
    weight_cell(DESIGN, 0, 7, 5).flip(folder, 2)
    cells = {place: weight_cell(DESIGN, 0, *place) for place in product(range(12), range(8))}
    changes = {place: cell.read(folder) ^ cell.read(build.folder) for place, cell in cells.items()}
    assert {place: bits for place, bits in changes.items() if bits} == {(7, 5): 0b100}


def test_a_layer_that_finn_cannot_build_in_rtl_is_named(tmp_path):
    last = NETWORK.layers[1]
    full_range = replace(last, weights=np.full_like(last.weights, -4))
    with pytest.raises(ToolError, match="no RTL for layer1_matrix; it became MVAU_hls"):
        compile_network(replace(NETWORK, layers=(NETWORK.layers[0], full_range)), DESIGN, tmp_path)


def test_a_changed_finn_library_fails_loudly(tmp_path):
    (tmp_path / "mvu.sv").write_text("module mvu; endmodule")
    with pytest.raises(ToolError, match=r"mvu\.sv is not the one that hwflow knows"):
        fixed(tmp_path / "mvu.sv", PORTABILITY)


def test_a_folder_with_no_build_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no compiled accelerator"):
        Build.load(tmp_path)
    (tmp_path / "build.json").write_text("{}")
    with pytest.raises(InputError, match="missing or damaged"):
        Build.load(tmp_path)
