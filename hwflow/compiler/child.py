"""Starts the code in `adapter/`, which is all that imports FINN."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from hwflow.basics.process import run_tool


def run_adapter(
    program: str,
    arguments: Sequence[str | Path],
    *,
    scratch: Path,
    cwd: Path,
    log: Path,
    timeout_s: float,
    products: Sequence[Path],
    env: Mapping[str, str] | None = None,
) -> None:
    """Run `adapter/<program>.py`. FINN keeps its own files in `scratch`."""
    settings = {
        "FINN_BUILD_DIR": str(scratch),
        # Without this, FINN reads and writes settings in the user's home folder.
        "FINN_SETTINGS": str(scratch / "settings.yaml"),
        "NUM_DEFAULT_WORKERS": "1",
        **(env or {}),
    }
    command = [sys.executable, "-P", "-m", "hwflow.compiler.adapter", program, *arguments]
    run_tool(
        "FINN", command, log=log, timeout_s=timeout_s, cwd=cwd, env=settings, products=products
    )
