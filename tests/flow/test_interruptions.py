"""SIGKILL and Ctrl-C in every stage of one run, which then finishes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from tests.vivado.fake import install_fake_vivado

# Planning is over too soon to be hit reliably.
STAGES = ["data", "search", "train", "compile", "simulate", "synthesise", "faults"]
SETTINGS = ["search.steps=1", "search.seeds=1", "model.hidden=[4, 4, 4]", "faults.trials=5"]


def processes_of(stages):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HWFLOW_STAGES") == str(stages):
                found.append(process)
    return found


def cut_off(words, stages, stage, ending):
    """Start the command, and send `ending` once it has begun that stage anew."""

    def attempts():
        with suppress(FileNotFoundError):
            return [(path, path.stat().st_ctime_ns) for path in stages.glob(f"{stage}/*.partial")]

    earlier = attempts()
    with subprocess.Popen(
        [sys.executable, "-m", "hwflow", *words],
        env=os.environ | {"HWFLOW_STAGES": str(stages)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as flow:
        while not attempts() or attempts() == earlier:
            assert flow.poll() is None, f"{stage} never began: {flow.stderr.read()}"
            time.sleep(0.002)
        flow.send_signal(ending)
        assert b"Traceback" not in flow.communicate()[1]
    assert flow.returncode == (130 if ending == signal.SIGINT else -signal.SIGKILL)
    deadline = time.monotonic() + 10
    while orphans := processes_of(stages):
        assert time.monotonic() < deadline, f"{stage} left {orphans}"
        time.sleep(0.05)


def test_a_run_survives_being_cut_off_in_every_stage(workshop, tmp_path, monkeypatch):
    spec, stages = install_fake_vivado(tmp_path, monkeypatch).spec, tmp_path / "stages"
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    workshop.stage("train")
    before = workshop.files()
    settings = [*SETTINGS, f"vivado.path={spec.path}", f"vivado.dependencies={spec.dependencies}"]
    words = ["run", workshop.config, "-o", workshop.output, *(f"--set={s}" for s in settings)]
    for stage in [*STAGES, "bitstream"]:
        for ending in (signal.SIGKILL, signal.SIGINT):
            cut_off(words, stages, stage, ending)
            # The proven design is published before Vivado starts.
            assert workshop.files() == before or stage == "bitstream"

    workshop.stage("train", *SETTINGS)  # undisturbed, from another cache
    undisturbed = workshop.results["test"]
    monkeypatch.setenv("HWFLOW_STAGES", str(stages))
    workshop.call(*words)
    assert workshop.results["test"] == undisturbed
    assert workshop.results["simulation"]["mismatches"] == 0
    assert "implementation" in workshop.results
