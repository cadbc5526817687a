import signal
import subprocess
import sys
import time

import psutil
import pytest

from hwflow.basics.process import run_tool
from hwflow_board.errors import ToolError

SPAWNS_A_SLEEPER = "sleep 300 & echo $! > pid.new; mv pid.new pid; wait"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def sleeper_has_ended(folder):
    try:
        return psutil.Process(int((folder / "pid").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("script", "timeout_s", "cause"),
    [
        ("exit 1", 60, "exited with status 1"),
        ("exit 0", 60, "exited without writing netlist.json"),
        ("sleep 300", 2, "did not finish within 2 s"),
    ],
)
def test_a_failure_names_the_tool_its_log_and_its_first_error(tmp_path, script, timeout_s, cause):
    log = tmp_path / "tool.log"
    script = f"echo reading; echo 'ERROR: no top'; echo 'ERROR: giving up'; {script}"
    with pytest.raises(ToolError) as raised:
        run_tool(
            "Yosys",
            ["sh", "-c", script],
            log=log,
            timeout_s=timeout_s,
            products=[tmp_path / "netlist.json"],
        )
    assert raised.value.cause == f"Yosys {cause}. ERROR: no top"
    assert str(log) in raised.value.remedy


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(ToolError, match=r"could not start .*no-such-program"):
        run_tool("Make", ["no-such-program"], log=tmp_path / "log", timeout_s=60)


def test_the_log_replays_the_command(tmp_path):
    folder = tmp_path / "it's a $folder"
    folder.mkdir()
    command = ["sh", "-c", 'echo "$GREETING" "$0" "$PWD"', "a; b"]
    printed = run_tool("sh", command, log=folder / "log", timeout_s=60, env={"GREETING": "x y"})
    replay = (folder / "log").read_text().splitlines()[0]
    assert printed == f"x y a; b {folder}\n"
    assert subprocess.check_output(replay, shell=True, text=True) == printed


def test_a_timeout_ends_the_tools_children(tmp_path):
    with pytest.raises(ToolError):
        run_tool("sh", ["sh", "-c", SPAWNS_A_SLEEPER], log=tmp_path / "log", timeout_s=2)
    wait_until(lambda: sleeper_has_ended(tmp_path))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_killing_hwflow_leaves_no_orphan(tmp_path, ending):
    program = (
        "import pathlib, signal, sys; from hwflow.basics.process import run_tool;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "run_tool('sh', ['sh', '-c', sys.argv[1]], log=pathlib.Path('log'), timeout_s=300)"
    )
    with subprocess.Popen([sys.executable, "-c", program, SPAWNS_A_SLEEPER], cwd=tmp_path) as flow:
        wait_until((tmp_path / "pid").exists)
        assert not sleeper_has_ended(tmp_path)
        flow.send_signal(ending)
    wait_until(lambda: sleeper_has_ended(tmp_path))
