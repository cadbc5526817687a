"""Checks that this machine has what hwflow needs, and installs the tools that it pins."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version

from hwflow.basics.store import cache_folder
from hwflow.basics.toolchain import Announce, find_tool
from hwflow.vivado.installation import find_vivado
from hwflow.vivado.spec import VivadoSpec
from hwflow_board.errors import HwflowError, ToolError


@dataclass(frozen=True)
class Check:
    name: str
    needed_for: str | None  # None if every run needs it
    ok: bool
    detail: str


def doctor(announce: Announce = None) -> list[Check]:
    """Check the libraries and tools. Verilator and Yosys are installed if they are missing."""
    compiler = os.environ.get("CXX", "c++")
    probes: list[tuple[str, str | None, Callable[[], str]]] = [
        ("Python", None, lambda: sys.version.split()[0]),
        *((name, None, partial(_library, name)) for name in ("torch", "brevitas", "finn-plus")),
        ("cache", None, _cache),
        *((name, None, partial(_tool, name, announce)) for name in ("verilator", "yosys")),
        ("C++", None, partial(_program, compiler, "g++")),
        ("make", None, partial(_program, "make", "make")),
        ("Vivado", "hwflow bitstream", _vivado),
        ("Docker", "--docker", partial(_program, "docker", "docker")),
        ("ssh", "hwflow deploy", partial(_program, "ssh", "openssh-client")),
    ]
    checks = []
    for name, needed_for, probe in probes:
        try:
            checks.append(Check(name, needed_for, True, probe()))
        except HwflowError as error:
            checks.append(Check(name, needed_for, False, f"{error.cause} {error.remedy}"))
    return checks


def _library(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        raise ToolError("Not installed.", "Install hwflow again, with its dependencies.") from None


def _cache() -> str:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ToolError(
            f"Cannot write to {folder}: {error.strerror}.", "Set HWFLOW_CACHE to another folder."
        ) from None
    return f"{folder} ({shutil.disk_usage(folder).free / 1e9:.0f} GB free)"


def _tool(name: str, announce: Announce) -> str:
    tool = find_tool(name, announce)
    return f"{tool.version} ({tool.path})"


def _vivado() -> str:
    vivado = find_vivado(VivadoSpec())
    return f"{vivado.version} ({vivado.folder})"


def _program(name: str, package: str) -> str:
    if found := shutil.which(name):
        return found
    raise ToolError(f"{name} is not on the PATH.", f"Install your system's {package} package.")
