"""Against a real scheduler and workers, each a process of its own on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import dask
import pytest
from distributed import Client

from hwflow.selection.workers import software
from hwflow_board.errors import InputError, ToolError
from tests.selection.searches import findings, search, stored

WALK = {"seeds": 8, "steps": 4, "direction": "published", "epochs": 150}


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(contact.read_text())["address"]

    def add_worker(self):
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny")

    def _start(self, *words):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *loopback],
            cwd=self.folder,
            env=os.environ | {"HWFLOW_STAGES": str(self.folder / "unused")},
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as running:
        yield running


def test_killing_a_worker_mid_sweep_loses_nothing(cluster, tmp_path):
    workers = {process.pid: process for process in (cluster.add_worker(), cluster.add_worker())}
    client = cluster.enter_context(Client(cluster.address, set_as_default=False))
    client.wait_for_workers(2, timeout=300)
    pids, killed_at = client.run(os.getpid), []

    def kill_a_busy_worker(done, total, note):
        if done and not killed_at:
            busy = next(address for address, tasks in client.processing().items() if tasks)
            workers[pids[busy]].kill()
            killed_at.append(done)

    remote = search(
        tmp_path / "remote", scheduler=cluster.address, progress=kill_a_busy_worker, **WALK
    )
    assert 0 < killed_at[0] < 40
    assert len(client.nthreads()) == 1
    assert remote == search(tmp_path / "local", **WALK)
    assert not (tmp_path / "unused").exists()

    grid = {"method": "equal-weights", "max_bias": 60, "max_variance": 60, "depths": (1,)}
    for keys in (grid, {"graft": True, "steps": 2}):
        remote = search(tmp_path / "remote", scheduler=cluster.address, **keys)
        assert remote == search(tmp_path / "local", **keys)


def test_a_lost_scheduler_is_reported_and_the_sweep_resumes_without_it(cluster, tmp_path):
    def kill_the_scheduler(done, total, note):
        if done:
            cluster.scheduler.kill()

    cluster.add_worker()
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        pytest.raises(ToolError, match=r"(?s)was lost.*Finished candidates are stored"),
    ):
        search(tmp_path, scheduler=cluster.address, progress=kill_the_scheduler, **WALK)
    kept = len(stored(tmp_path))
    resumed = search(tmp_path, **WALK)
    assert 0 < kept == len(stored(tmp_path)) - resumed["trained"]
    # With nothing left to train, the scheduler is not needed.
    assert findings(search(tmp_path, scheduler=cluster.address, **WALK)) == findings(resumed)


def test_a_worker_with_other_code_is_refused(cluster, tmp_path, monkeypatch):
    cluster.add_worker()
    monkeypatch.setattr("hwflow.selection.cluster.software", lambda: software() | {"numba": "0"})
    with pytest.raises(ToolError, match="another version of numba than"):
        search(tmp_path, scheduler=cluster.address)


def test_a_workers_full_disk_is_not_blamed_on_the_connection(cluster, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    cluster.add_worker()
    monkeypatch.setattr("hwflow.selection.cluster._train", fail)
    with pytest.raises(ToolError, match=r"worker failed: .*No space"):
        search(tmp_path, scheduler=cluster.address)


def test_a_scheduler_that_does_not_answer_is_named(tmp_path):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        with pytest.raises(ToolError, match=f"No Dask scheduler answers at tcp://127.0.0.1:{port}"):
            search(tmp_path, scheduler=f"tcp://127.0.0.1:{port}")
        with pytest.raises(InputError, match="tcp://host:port"):
            search(tmp_path, scheduler=f"slurm://127.0.0.1:{port}")
