import shutil
from dataclasses import replace

import numpy as np
import pytest

from hwflow.basics.store import Store
from hwflow.basics.toolchain import find_tool
from hwflow.compiler.build import Build
from hwflow.compiler.cells import threshold_cell, weight_cell
from hwflow.simulation import verilator
from hwflow.simulation.ahead import build_ahead
from hwflow.simulation.proof import prove
from hwflow_board.encoding import InputQuantiser
from hwflow_board.errors import CheckError, InputError, ToolError
from hwflow_board.features import FeatureEncoder
from hwflow_board.manifest import Manifest
from tests.designs import fold
from tests.networks import random_codes, random_network
from tests.simulation.rtl import simulate

NETWORK = random_network([16, 8, 8, 5], weight_bits=3)
DESIGN = fold(NETWORK.shape, [(2, 4, 1), (2, 2), (2, 2)], fifo_depth=16)
RAW = random_codes(NETWORK, 1201)


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    return simulate(NETWORK, DESIGN, tmp_path_factory.mktemp("proof"))


@pytest.fixture(scope="module")
def manifest(simulator):
    return Manifest(
        board=DESIGN.board_name,
        clock_mhz=DESIGN.clock_mhz,
        encoder=FeatureEncoder.plain(16),
        quantiser=NETWORK.quantiser,
        input_stream=simulator.build.input_stream,
        output_stream=simulator.build.output_stream,
        decoder=NETWORK.decoder,
    )


def moved(simulator, folder):
    return replace(simulator, build=Build.load(shutil.copytree(simulator.build.folder, folder)))


def test_the_proof_gives_the_scores_in_order_and_the_timing(simulator, manifest, tmp_path):
    simulator, steps = moved(simulator, tmp_path / 'a "moved" build'), []
    proof = prove(simulator, NETWORK, manifest, RAW, lambda *step: steps.append(step))
    assert steps[0][0] < 1201
    assert steps[-1][:2] == (1201, 1201)
    np.testing.assert_array_equal(proof.scores, NETWORK.scores(RAW))
    assert (proof.mismatches, proof.cycles_per_sample) == (0, 16)
    assert 16 < proof.latency_cycles < 120


@pytest.mark.parametrize("layer", range(3))
def test_one_corrupt_weight_is_caught_with_its_sample_and_layer(
    simulator, manifest, tmp_path, layer
):
    weights = NETWORK.layers[layer].weights.copy()
    source, neuron = np.argwhere(weights > 0)[-1]
    corrupt = moved(simulator, tmp_path / "corrupt")
    weight_cell(DESIGN, layer, int(source), int(neuron)).flip(corrupt.build.folder, 0)
    weights[source, neuron] ^= 1
    layers = list(NETWORK.layers)
    layers[layer] = replace(layers[layer], weights=weights)
    altered = replace(NETWORK, layers=tuple(layers))
    wrong = np.flatnonzero((altered.outputs(RAW) != NETWORK.outputs(RAW)).any(axis=1))
    message = f"{len(wrong):,} of 1,201 samples. The first is sample {wrong[0]}: "
    with pytest.raises(CheckError, match=f"{message}in layer {layer + 1}, neuron {neuron} gives"):
        prove(corrupt, NETWORK, manifest, RAW)


def test_one_corrupt_threshold_is_caught(simulator, manifest, tmp_path):
    corrupt = moved(simulator, tmp_path / "corrupt")
    threshold_cell(DESIGN, 1, 5, 1).flip(corrupt.build.folder, 2)
    with pytest.raises(CheckError, match="in layer 2, neuron 5 gives"):
        prove(corrupt, NETWORK, manifest, RAW)


def test_a_fault_in_the_runtime_is_not_blamed_on_a_layer(simulator, manifest):
    shifted = replace(manifest, quantiser=InputQuantiser(NETWORK.quantiser.edges + 1))
    with pytest.raises(CheckError, match="suspect the runtime"):
        prove(simulator, NETWORK, shifted, RAW)


def test_new_weights_reuse_the_simulator(simulator, tmp_path):
    retrained = random_network([16, 8, 8, 5], weight_bits=3, seed=1)
    reused = simulate(retrained, DESIGN, tmp_path)
    assert reused.executable == simulator.executable
    np.testing.assert_array_equal(reused.outputs(RAW), retrained.outputs(RAW))


def test_a_simulator_built_from_the_design_alone_is_the_one_that_is_needed(simulator):
    assert build_ahead(DESIGN, Store()) == verilator.obtain_simulator(simulator.build).executable


def test_a_new_verilator_is_not_served_from_the_cache(simulator, tmp_path, monkeypatch):
    """It is asked to build, and its failure names it, its first error and its log."""
    real, newer = find_tool("verilator").path, tmp_path / "verilator"
    newer.write_text(
        "#!/bin/sh\ncase $1 in\n"
        '--version) echo "Verilator 9.000";;\n'
        f'--getenv) exec "{real}" "$@";;\n'
        '*) echo "%Error: no licence"; exit 1;;\nesac\n'
    )
    newer.chmod(0o755)
    monkeypatch.setenv("HWFLOW_VERILATOR", str(newer))
    monkeypatch.setattr(verilator, "obtain_runtime", lambda store: None)
    with pytest.raises(ToolError, match=r"(?s)^Verilator exited.*no licence.*verilator\.log"):
        verilator.obtain_simulator(simulator.build, assertions=True)


def test_a_cache_folder_may_hold_spaces_and_quotes(simulator, tmp_path):
    built = verilator.obtain_simulator(simulator.build, Store(tmp_path / 'Zoë\'s "$cache"'))
    np.testing.assert_array_equal(built.outputs(RAW), NETWORK.outputs(RAW))


def test_a_missing_compiler_is_named(simulator, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InputError, match="no-such-compiler was not found"):
        verilator.obtain_simulator(simulator.build)
