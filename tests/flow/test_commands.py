"""The stage commands, as a user types them, on the real tools."""

import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import Timeout
from sklearn.metrics import balanced_accuracy_score

import hwflow
from hwflow.basics import toolchain
from hwflow.basics.store import Store
from hwflow.flow import publish
from hwflow.flow.output import OutputFolder
from hwflow.network.integer import IntegerNetwork
from hwflow_board.sampling import spread_rows

STAGES = {"Read": "data", "Plan": "plan", "Train": "train", "Compile": "finn"}
STAGES |= {"Prove": "verilator", "Count": "yosys"}


def ran(printed):
    lines = [line for line in printed.splitlines() if line.endswith(" s")]
    return {name for word, name in STAGES.items() if any(x.startswith(word) for x in lines)}


def test_run_gives_every_product(workshop):
    printed = workshop.stage("run")
    results, output = workshop.results, workshop.output
    scores, stored = np.load(output / "scores.npy"), np.load(output / "bundle/test.npz")
    accuracy = 100 * balanced_accuracy_score(stored["truth"], scores.argmax(axis=1))

    assert results["format_version"] == 1
    assert results["network"]["weights"] == 64 * 16 + 16 * 10
    assert results["data"]["classes"] == list(range(10))
    assert results["simulation"]["samples"] == results["data"]["test_samples"] == len(scores)
    assert results["simulation"]["mismatches"] == 0
    assert results["simulation"]["cycles_per_sample"] <= 1000
    assert results["simulation"]["accuracy"] == results["test"]["accuracy"]
    assert results["test"]["accuracy"] == pytest.approx(accuracy)
    assert accuracy > 60
    assert 0 < results["synthesis"]["lut"] < 53_200
    assert {"train", "compile", "synth"} <= set(results["seconds"])
    assert not {"implementation", "board", "search", "faults"} & set(results)
    assert f"Acc {accuracy:.2f}%" in printed
    assert f"Acc {accuracy:.2f}%" in (output / "report.html").read_text()
    assert "hwflow bitstream" in printed
    assert str(Store().root).encode() not in b"".join(workshop.files().values())


def test_a_rerun_redoes_only_what_changed(workshop):
    workshop.stage("run")
    before = workshop.files()
    assert ran(workshop.stage("run")) == set()
    assert workshop.files() == before
    assert ran(workshop.stage("compile", "target.fps=2_000_000")) == {"plan", "finn", "verilator"}
    assert "synthesis" not in workshop.results


def test_a_new_tool_version_is_not_served_from_the_cache(workshop, monkeypatch, tmp_path):
    workshop.stage("compile")
    real, newer = toolchain.find_tool("verilator").path, tmp_path / "verilator"
    newer.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo Verilator 5.900 || exec {real} "$@"')
    newer.chmod(0o755)
    monkeypatch.setenv("HWFLOW_VERILATOR", str(newer))
    simulators = len(list(Store().root.glob("simulator/*/")))
    assert ran(workshop.stage("compile")) == {"verilator"}
    assert len(list(Store().root.glob("simulator/*/"))) == simulators + 1


def test_an_earlier_command_keeps_later_results_only_while_they_hold(workshop):
    workshop.stage("run")
    before = workshop.files()
    workshop.stage("train")
    assert workshop.files() == before
    (workshop.output / "bundle/notes.txt").write_text("mine")
    workshop.stage("train", "seed=1")
    assert not {"simulation", "synthesis"} & set(workshop.results)
    assert not (workshop.output / "scores.npy").exists()
    assert not (workshop.output / "hardware").exists()
    assert [path.name for path in (workshop.output / "bundle").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        (["model.hiden=[8]"], 2, "Did you mean model.hidden?"),
        (["model.weight_bits=9"], 2, "model.weight_bits: 9 should be less than or equal to 8"),
        (["model.hidden=[17]"], 2, "17 neurons, but budget.neurons is 16"),
        (["model.input_scale=0.5"], 2, "for a model from elsewhere"),
        (["budget.lut=5"], 2, "budget.lut"),
        (["data.name=mnist", "data.path=no-such-folder"], 2, "no-such-folder"),
        (["data.name=mnist", "data.mirror=http://127.0.0.1:1/"], 1, "data.path"),
    ],
)
def test_a_failure_comes_before_training_and_leaves_earlier_results(
    workshop, settings, status, message
):
    workshop.stage("train")
    before = workshop.files()
    printed = workshop.stage("run", *settings, status=status)
    assert message in printed
    assert "Train with" not in printed
    assert workshop.files() == before


def test_a_design_that_yosys_finds_too_large_fails(workshop, monkeypatch):
    workshop.stage("run")
    counted = workshop.results["synthesis"]["lut"]
    # The plan is made under no budget, as if the cost model had been too hopeful.
    plan = hwflow.flow.hardware.plan
    monkeypatch.setattr(
        "hwflow.flow.hardware.plan", lambda *args: plan(*args[:-1], type(args[-1])(neurons=16))
    )
    workshop.stage("synth", f"budget.lut={counted}")
    assert f"Yosys counts {counted:,} LUTs" in workshop.stage(
        "synth", f"budget.lut={counted - 1}", status=1
    )


def test_a_users_file_is_never_replaced(workshop):
    workshop.output.mkdir()
    (workshop.output / "model.onnx").write_text("mine")
    assert "model.onnx is in the way" in workshop.stage("run", status=2)
    assert workshop.files() == {workshop.output / "model.onnx": b"mine"}


def test_results_of_a_newer_format_are_left_alone(workshop):
    workshop.stage("train")
    (workshop.output / "results.json").write_text(json.dumps({"format_version": 99}))
    assert "format version 99" in workshop.stage("train", status=2)
    assert workshop.results == {"format_version": 99}


def test_a_full_disk_loses_nothing(workshop, monkeypatch):
    workshop.stage("compile")
    before = workshop.files()
    monkeypatch.setattr(
        publish, "write_results", lambda *_: Path("/dev/full").write_text("no room for this")
    )
    assert "No space left" in workshop.stage("train", "seed=1", status=1)
    assert workshop.files() == before


def test_a_damaged_or_cleaned_cache_gives_the_same_scores(workshop):
    workshop.stage("compile")
    scores = (workshop.output / "scores.npy").read_bytes()
    for memory in Store().root.glob("compile/*/hardware/*/*.dat"):
        memory.write_text("0\n")
    assert "removed" in workshop.call("cache", "--clean", "train", "simulate")
    assert "train" not in [row.stage for row in hwflow.cache()]
    assert ran(workshop.stage("compile")) == {"train", "finn", "verilator"}
    assert (workshop.output / "scores.npy").read_bytes() == scores


def test_two_runs_may_share_a_cache_and_an_output_folder(workshop):
    for seed in (0, 1):
        workshop.stage("train", f"seed={seed}")
    command = [sys.executable, "-m", "hwflow", "compile", workshop.config, "-o", workshop.output]
    runs = [subprocess.Popen([*command, "--set", f"seed={seed}"]) for seed in (0, 1, 1)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    shared = workshop.files()
    workshop.stage("compile", f"seed={workshop.results['config']['seed']}")
    assert workshop.files() == shared


def test_a_moved_folder_predicts_what_was_simulated(workshop, tmp_path):
    workshop.stage("compile")
    moved = shutil.move(workshop.output, tmp_path / "elsewhere")
    np.save(tmp_path / "rows.npy", np.load(moved / "bundle/test.npz")["raw"])
    scores = np.load(moved / "scores.npy")
    for flags in ([], ["--rtl"]):
        printed = workshop.call("predict", moved, tmp_path / "rows.npy", *flags)
        rows = list(csv.DictReader(io.StringIO(printed)))
        assert [int(row["prediction"]) for row in rows] == scores.argmax(axis=1).tolist()
        assert [float(row["score_3"]) for row in rows] == scores[:, 3].tolist()


def test_predict_holds_off_another_run_until_it_has_read_the_folder(workshop, monkeypatch):
    workshop.stage("train")
    writer, load = OutputFolder(workshop.output).lock, IntegerNetwork.load

    def load_during_an_update(path):
        with pytest.raises(Timeout):
            writer.acquire(blocking=False)
        return load(path)

    monkeypatch.setattr(IntegerNetwork, "load", load_during_an_update)
    assert len(hwflow.predict(workshop.output, np.zeros((2, 64), int)).values) == 2
    writer.acquire(blocking=False)
    writer.release()


def test_simulation_is_capped_visibly_to_rows_from_the_whole_set(workshop):
    workshop.stage("compile")
    whole = np.load(workshop.output / "bundle/test.npz")
    whole, truth = whole["expected"], whole["truth"]
    printed = workshop.stage("compile", "simulation.max_samples=50")
    assert "50 of 359" in printed
    capped = np.load(workshop.output / "scores.npy")
    bundled = np.load(workshop.output / "bundle/test.npz")
    assert np.array_equal(capped, whole[spread_rows(359, 50)])
    assert np.array_equal(bundled["expected"], capped)
    assert np.array_equal(bundled["truth"], truth[spread_rows(359, 50)])
    assert workshop.results["test"]["samples"] == 359
    assert f"Acc {workshop.results['test']['accuracy']:.2f}%" in printed
    workshop.stage("train")
    assert workshop.results["config"]["simulation"] == {"max_samples": 50}


def test_the_exported_model_builds_again_as_a_model_from_elsewhere(workshop, tmp_path):
    workshop.stage("compile")
    model = {"model": {"qonnx": workshop.output / "model.onnx"}}
    with_data = hwflow.compile({**model, "data": {"name": "digits"}}, tmp_path / "a", quiet=True)
    assert with_data.results["test"] == workshop.results["test"]
    alone = hwflow.compile(model, tmp_path / "b", quiet=True)
    assert not {"data", "test"} & set(alone.results)
    assert "generated inputs" in str(alone)


def test_help_imports_no_heavy_library():
    program = "import sys, hwflow.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not loaded & {"numpy", "pydantic", "torch", "rich"}


@pytest.mark.parametrize(
    "method",
    [
        ["search.method=thermal", "search.steps=2", "model.hidden=[5, 5, 6]"],
        [
            "search.method=equal-weights",
            "search.widths=[4, 12]",
            "search.depths=[1, 2]",
            "search.max_bias=40.0",
            "search.max_variance=40.0",
        ],
    ],
    ids=["thermal", "equal-weights"],
)
def test_the_selected_widths_are_the_ones_built(workshop, method):
    settings = [*method, "search.seeds=2", "search.workers=1"]
    workshop.stage("search", *settings)
    assert "network" not in workshop.results
    assert "Select the topology: reused" in workshop.stage("compile", *settings)
    assert workshop.results["network"]["hidden"] == workshop.results["search"]["selected"]
    assert workshop.results["simulation"]["mismatches"] == 0


def test_a_search_does_not_pass_an_earlier_design_off_as_that_of_its_own_config(workshop):
    settings = ["search.steps=2", "search.seeds=2", "search.workers=1", "model.hidden=[5, 5, 6]"]
    workshop.stage("train", *settings)
    before = workshop.results
    workshop.stage("search", *settings, "simulation.max_samples=9")
    assert workshop.results == before


def test_data_keys_without_a_path_are_not_ignored_for_a_model_from_elsewhere(workshop):
    with pytest.raises(hwflow.InputError, match="path is not set"):
        hwflow.train({"model": {"qonnx": "m.onnx"}, "data": {"label": "kind"}}, workshop.output)


def test_faults_ranks_every_stored_bit(workshop):
    workshop.stage("faults", "faults.trials=5")
    faults = workshop.results["faults"]
    assert faults["bits"] + faults["inert_bits"] > 2 * workshop.results["network"]["weights"]
    assert faults["samples"] == 359
    assert faults["total_flip_rate"] > 0
    assert len((workshop.output / "faults.csv").read_text().splitlines()) > 100
