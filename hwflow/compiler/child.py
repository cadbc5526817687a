"""Starts the code in `adapter/`, which is all that imports FINN."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from hwflow.basics.process import run_tool
from hwflow.compiler.library import finn_sources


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
        # A user's own values, left from other work with FINN, would change the RTL.
        **{setting: str(folder) for setting, folder in finn_sources().items()},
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
