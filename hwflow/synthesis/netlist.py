"""Joins the netlists that synthesis left for the units into one flat core."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hwflow.basics.process import run_tool
from hwflow.basics.toolchain import find_tool
from hwflow.compiler.build import Build


def flat_cells(build: Build, synthesis_folder: Path) -> dict[str, Any]:
    work = Path(tempfile.mkdtemp(prefix="hwflow-depth-"))
    write_core(build, synthesis_folder, work, "write_json", "core.json")
    cells = json.loads((work / "core.json").read_bytes())["modules"][build.top]["cells"]
    shutil.rmtree(work)  # after a failure it stays, for its log
    return dict(cells)


def write_core(build: Build, synthesis_folder: Path, work: Path, writer: str, name: str) -> None:
    """Write the core to `work / name` with Yosys' command `writer`."""
    netlists = sorted(synthesis_folder.glob("*.il.gz"))
    for path in (*netlists, build.folder / f"{build.top}.v"):
        shutil.copyfile(path, work / path.name)
    commands = [
        *(f"read_rtlil -nooverwrite {path.name}" for path in netlists),
        f"read_verilog -nooverwrite {build.top}.v",
        f"hierarchy -check -top {build.top}",
        "flatten -noscopeinfo",
        "opt_clean",
        f"{writer} {name}",
    ]
    run_tool(
        "Yosys",
        [find_tool("yosys").path, "-p", "; ".join(commands)],
        log=work / "yosys.log",
        timeout_s=1800,
        products=[work / name],
    )
