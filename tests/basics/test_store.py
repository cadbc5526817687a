import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hwflow.basics.store import Store


class Builder:
    def __init__(self):
        self.calls = 0

    def __call__(self, folder):
        assert not any(folder.iterdir())
        self.calls += 1
        time.sleep(0.01)
        (folder / "product").write_text("whole")


def test_each_key_is_built_once(tmp_path):
    store, build = Store(tmp_path), Builder()
    keys = [np.zeros((2, 3)), np.zeros((3, 2)), np.zeros((2, 3), np.int64), {"a": 1}, {"a": 2}]
    with ThreadPoolExecutor(4) as pool:
        entries = set(pool.map(lambda key: store.obtain("stage", key, build), keys * 3))
    assert build.calls == len(entries) == len(keys)


@pytest.mark.parametrize("victim", ["product", "hashes.json"])
@pytest.mark.parametrize("damage", [lambda p: p.write_text("wh"), lambda p: p.unlink()])
def test_a_damaged_entry_is_rebuilt(tmp_path, victim, damage):
    store, build = Store(tmp_path), Builder()
    damage(store.obtain("stage", 1, build) / victim)
    assert store.find("stage", 1) is None
    assert (store.obtain("stage", 1, build) / "product").read_text() == "whole"
    assert build.calls == 2


def test_a_killed_build_leaves_nothing_that_is_reused(tmp_path):
    program = """
import os, pathlib, sys
from hwflow.basics.store import Store
def build(folder):
    (folder / "product").write_text("wh")
    os.kill(os.getpid(), 9)
Store(pathlib.Path(sys.argv[1])).obtain("stage", 1, build)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == -9
    assert (Store(tmp_path).obtain("stage", 1, Builder()) / "product").read_text() == "whole"
