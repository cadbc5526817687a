"""The virtual board's software: the Python and NumPy of PYNQ's images 3.0 and 3.1, and pynq."""

import os
import shutil
from pathlib import Path

from filelock import FileLock

from hwflow.basics.boards import Board
from hwflow.basics.digest import file_digest
from hwflow.basics.process import run_tool
from hwflow.basics.toolchain import Announce, provision

_DEVICE = Path(__file__).with_name("virtual_board")
_CONDA_PACKAGES = ("python=3.10", "numpy=1.21", "pip", "setuptools=79", "wheel", "packaging")
# Each of these would let the host's own packages or devices in.
_ISOLATION = {
    "PYTHONNOUSERSITE": "1",
    "PYTHONHOME": "",
    "XILINX_XRT": "",
    "PYNQ_REMOTE_DEVICES": "",
}


def virtual_environment(board: Board, announce: Announce = None) -> dict[str, str]:
    """Variables under which `python3` runs on a virtual `board`. Installs it on first use."""
    remedy = "deploy to a real board"
    prefix = provision("the virtual board's Python", _CONDA_PACKAGES, remedy, announce)
    return {
        **_ISOLATION,
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        "PYTHONPATH": f"{_DEVICE}{os.pathsep}{_packages(prefix)}",
        "PYTHONDONTWRITEBYTECODE": "1",
        "BOARD": board.name,
        "HWFLOW_VIRTUAL_FAMILY": board.family,
    }


def _packages(prefix: Path) -> Path:
    requirements = _DEVICE / "requirements.txt"
    folder = prefix / f"packages-{file_digest(requirements)[:16]}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            pip = [f"{prefix}/bin/python3", "-m", "pip", "install", "--no-build-isolation"]
            run_tool(
                "pip, installing pynq for the virtual board,",
                [*pip, "--no-deps", "--target", partial, "--requirement", requirements],
                log=folder.with_suffix(".log"),
                timeout_s=1800,
                # With PYNQ_REMOTE, pynq's set-up builds no ARM libraries and copies no notebooks.
                env={**_ISOLATION, "PYTHONPATH": "", "PYNQ_REMOTE": "1"},
                products=[partial / "pynq"],
            )
            partial.rename(folder)
    return folder
