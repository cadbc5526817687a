"""Ctrl-C can land in code that would hide it, as happens while large libraries are imported."""

import subprocess
import sys

import pytest

PROGRAM = """
import signal, time
from hwflow.cli.main import main

signal.signal(signal.SIGINT, signal.default_int_handler)

def press(*_):
    signal.raise_signal(signal.SIGINT)

def translated():
    try:
        press()
    except BaseException:
        raise ImportError("initialization failed")

@main.command()
def work():
    {}
    time.sleep(20)

main(["work"])
"""
PLACES = {
    "plain code": "press()",
    "exec, as in a dataclass": "exec('press()')",
    "code that raises another error": "translated()",
    "a finaliser": "type('Doomed', (), {'__del__': press})()",
}


@pytest.mark.parametrize("place", PLACES)
def test_ctrl_c_gives_one_message_and_status_130(place, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM.format(PLACES[place]))
    ended = subprocess.run(
        [sys.executable, "-m", "program"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert ended.returncode == 130
    assert ended.stderr.startswith("Interrupted.")
