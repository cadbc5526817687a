"""Runs the board runtime, wherever it is, and turns its answer into results or an error."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hwflow.basics.process import run_tool
from hwflow_board import errors
from hwflow_board.summary import require_exact

RUNTIME = ("python3", "-B", "-m", "hwflow_board", "--json")

_TIMEOUT_S = 4 * 3600  # the runtime has its own, far shorter, deadline on every transfer


def deploy_log(run: Path) -> Path:
    folder = run.absolute() / ".hwflow"
    folder.mkdir(exist_ok=True)
    return folder / "deploy.log"


def ask_runtime(
    name: str, command: Sequence[str | Path], log: Path, **options: Any
) -> dict[str, Any]:
    """The measured section under its name. `command` ends up running RUNTIME in a bundle."""
    failure = errors.ToolError(f"{name} printed no results.", f"Its log is {log}")
    try:
        run_tool(name, command, log=log, timeout_s=_TIMEOUT_S, **options)
    except errors.ToolError as error:
        failure = error  # unless the runtime has more to say
    lines = log.read_text(errors="replace").splitlines()
    starts = ('{"board": {', '{"virtual_board": {', '{"error": {')
    line = next((line for line in reversed(lines) if line.startswith(starts)), "")
    try:
        answer: dict[str, Any] = json.loads(line)
    except ValueError:
        raise failure from None
    ((key, section),) = answer.items()
    if key == "error":
        kind = errors.InputError if section["kind"] == "InputError" else errors.ToolError
        raise kind(section["cause"], section["remedy"])
    require_exact(section)
    return answer
