import asyncio
import subprocess

import pytest

from hwflow.basics import toolchain
from hwflow.basics.toolchain import PINNED, find_tool
from hwflow_board.errors import InputError, ToolError


@pytest.mark.parametrize("name", PINNED)
def test_the_pinned_tool_is_installed_and_can_be_named_as_ones_own(name, monkeypatch):
    pinned = find_tool(name)
    assert pinned.version in subprocess.check_output([pinned.path, "--version"], text=True)
    monkeypatch.setenv(f"HWFLOW_{name.upper()}", str(pinned.path))
    assert find_tool(name).path == pinned.path
    assert find_tool(name).version.startswith(pinned.version)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(None, "not a program"), ("Yosys 0.9 (git)", "0.9, which is too old"), ("hello", "not yosys")],
)
def test_a_missing_tool_is_told_from_an_old_one(tmp_path, monkeypatch, answer, cause):
    program = tmp_path / "yosys"
    if answer:
        program.write_text(f"#!/bin/sh\necho '{answer}'\n")
        program.chmod(0o755)
    monkeypatch.setenv("HWFLOW_YOSYS", str(program))
    with pytest.raises(InputError, match=cause):
        find_tool("yosys")


def test_a_broken_download_is_reported_and_never_taken_for_an_install(tmp_path, monkeypatch):
    async def cut_off(specs, prefix):
        assert not prefix.exists()
        (prefix / "bin").mkdir(parents=True)
        raise ConnectionError("connection reset")

    monkeypatch.setenv("HWFLOW_CACHE", str(tmp_path))
    monkeypatch.delenv("HWFLOW_YOSYS", raising=False)
    monkeypatch.setattr(toolchain, "_install", cut_off)
    for _ in range(2):
        with pytest.raises(ToolError, match=r"connection reset\nCheck the network.*HWFLOW_YOSYS"):
            find_tool("yosys")


def test_the_first_use_may_be_in_a_notebook_whose_event_loop_is_running(tmp_path, monkeypatch):
    async def install(specs, prefix):
        prefix.mkdir()

    async def cell():
        return find_tool("yosys")

    monkeypatch.setenv("HWFLOW_CACHE", str(tmp_path))
    monkeypatch.delenv("HWFLOW_YOSYS", raising=False)
    monkeypatch.setattr(toolchain, "_install", install)
    assert asyncio.run(cell()).path.is_relative_to(tmp_path)
