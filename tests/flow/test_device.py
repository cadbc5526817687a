"""From a config to a bitstream and a board. Vivado and Docker are fakes; FINN and pynq are real."""

import csv
import hashlib
import json
import os
import shutil
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits

from tests.vivado.fake import install_fake_vivado, write_reports

# Runs the container's command on the host, with the container's settings, and records the call.
FAKE_DOCKER = f"""#!{sys.executable}
import json, os, sys
words = sys.argv[1:]
if words[0] == "image":
    sys.exit(words[-1] != "hwflow" and "Error: No such image")
json.dump(words, open(sys.argv[0] + ".json", "w"))
os.environ.update(w[6:].split("=", 1) for w in words if w.startswith("--env="))
os.execv(sys.executable, [sys.executable, "-m", "hwflow", *words[words.index("--") + 2 :]])
"""


@pytest.fixture
def vivado(tmp_path, monkeypatch):
    return install_fake_vivado(tmp_path, monkeypatch)


def settings(vivado):
    return [f"vivado.path={vivado.spec.path}", f"vivado.dependencies={vivado.spec.dependencies}"]


def bundled_bitstream_hash(workshop):
    (bitstream,) = workshop.output.glob("bundle/*.bit")
    return hashlib.sha256(bitstream.read_bytes()).hexdigest()


def test_without_vivado_the_command_stops_before_training(workshop, monkeypatch):
    monkeypatch.delenv("XILINX_VIVADO", raising=False)
    assert "needs Vivado" in workshop.stage("bitstream", "vivado.jobs=1", status=2)
    assert not workshop.output.exists()


def test_run_builds_the_bitstream_and_a_later_compile_keeps_it(workshop, vivado):
    assert "hwflow deploy" in workshop.stage("run", *settings(vivado))
    implementation = workshop.results["implementation"]
    assert (implementation["lut"], implementation["wns_ns"]) == (9000, 1.25)
    assert "9,000 LUT" in (workshop.output / "report.html").read_text()
    workshop.stage("compile")
    assert workshop.results["implementation"] == implementation
    assert bundled_bitstream_hash(workshop) == implementation["bitstream_sha256"]
    workshop.stage("compile", "seed=1")
    assert "implementation" not in workshop.results
    assert not list(workshop.output.rglob("*.bit"))


def test_a_moved_folder_needs_no_data_and_no_training(workshop, vivado, tmp_path, monkeypatch):
    digits = load_digits()
    np.savez(tmp_path / "rows.npz", x_train=digits.data[:300], y_train=digits.target[:300])
    data = f"data.path={tmp_path / 'rows.npz'}"
    workshop.stage("compile", data)
    (tmp_path / "rows.npz").unlink()
    workshop.output = shutil.move(workshop.output, tmp_path / "vivado machine")
    monkeypatch.setenv("HWFLOW_STAGES", str(tmp_path / "empty"))
    assert "Train" not in workshop.stage("bitstream", data, *settings(vivado))
    assert (
        bundled_bitstream_hash(workshop) == workshop.results["implementation"]["bitstream_sha256"]
    )


def test_missed_timing_or_altered_rtl_gives_no_bitstream(workshop, vivado):
    workshop.stage("compile", "target.clock_mhz=150")
    before, flags = workshop.files(), [f"--set={setting}" for setting in settings(vivado)]
    write_reports(vivado.reports, wns_ns=-0.5)
    assert "misses timing" in workshop.call("bitstream", workshop.output, *flags, status=1)
    assert workshop.files() == before
    next(workshop.output.glob("hardware/*/*.dat")).write_text("0\n")
    assert "not the RTL that was proven" in workshop.call(
        "bitstream", workshop.output, *flags, status=2
    )


def test_other_board_files_give_a_new_bitstream(workshop, vivado):
    workshop.stage("bitstream", *settings(vivado))
    assert "Vivado: reused" in workshop.stage("bitstream", *settings(vivado))
    (vivado.spec.dependencies / "board_files/pynq-z2/1.0/board.xml").write_text("<board/>")
    assert "Vivado: reused" not in workshop.stage("bitstream", *settings(vivado))


def test_docker_gets_the_folder_vivado_and_the_licence(workshop, vivado, tmp_path, monkeypatch):
    docker, licence = tmp_path / "bin/docker", tmp_path / "a,b.lic"
    docker.parent.mkdir()
    docker.write_text(FAKE_DOCKER)
    docker.chmod(0o755)
    licence.touch()
    monkeypatch.setenv("PATH", str(docker.parent), prepend=os.pathsep)
    monkeypatch.setenv("XILINXD_LICENSE_FILE", f"2100@localhost:{licence}")
    workshop.stage("compile")
    command = ["bitstream", workshop.output, "--docker", *(f"--set={s}" for s in settings(vivado))]
    assert "docker build" in workshop.call(*command, "--set=vivado.image=other", status=2)
    workshop.call(*command)

    words = json.loads(docker.with_suffix(".json").read_text())
    mounts = [next(csv.reader([w[8:]])) for w in words if w.startswith("--mount=")]
    read_only = {fields[1].removeprefix("source="): "readonly" in fields for fields in mounts}
    assert read_only[str(workshop.output)] is False
    assert read_only[str(vivado.spec.path.parents[1])] is True
    assert read_only[str(licence)] is True
    assert f"--user={os.getuid()}:{os.getgid()}" in words
    assert (
        bundled_bitstream_hash(workshop) == workshop.results["implementation"]["bitstream_sha256"]
    )


def test_the_virtual_board_adds_to_the_results_and_is_never_called_a_board(workshop):
    workshop.stage("compile")
    assert "a real board" in workshop.call("deploy", workshop.output, "--virtual")
    workshop.stage("compile")
    results = workshop.results
    assert "board" not in results
    assert results["virtual_board"]["mismatches"] == 0
    assert results["virtual_board"]["robustness"] == pytest.approx(results["test"]["robustness"])
    assert results["seconds"]["deploy"] > 0
    assert "On the virtual board" in (workshop.output / "report.html").read_text()
    assert "no bitstream yet" in workshop.call("deploy", workshop.output, "me@127.0.0.1", status=2)
