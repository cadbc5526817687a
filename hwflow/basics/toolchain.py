"""Finds Verilator and Yosys: the user's own, or pinned builds that it installs from conda-forge."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from hwflow.basics.background import in_background
from hwflow.basics.digest import digest
from hwflow.basics.process import ask_tool
from hwflow.basics.store import cache_folder
from hwflow_board.errors import InputError, ToolError

PINNED = {"verilator": "5.052", "yosys": "0.69"}
# Conda packages embed their folder, so a marker stands in for the usual rename.
_COMPLETE = "hwflow-complete"

Announce = Callable[[str], object] | None
"""Told when a download is about to start."""


@dataclass(frozen=True)
class Tool:
    """An installed program. Put `version` in the cache key of whatever it makes."""

    path: Path
    version: str


def find_tool(name: str, announce: Announce = None) -> Tool:
    """The program that HWFLOW_VERILATOR or HWFLOW_YOSYS names, or else the pinned one."""
    setting = f"HWFLOW_{name.upper()}"
    if own := os.environ.get(setting):
        return _own_tool(name, own, setting)
    specs = [f"{tool}=={version}" for tool, version in PINNED.items()]
    remedy = "set HWFLOW_VERILATOR and HWFLOW_YOSYS to your own programs"
    prefix = provision("Verilator and Yosys", specs, remedy, announce)
    return Tool(prefix / "bin" / name, PINNED[name])


def provision(title: str, specs: Sequence[str], remedy: str, announce: Announce = None) -> Path:
    """A folder in the cache with these conda-forge packages, installed on first use."""
    prefix = cache_folder() / "tools" / digest(list(specs))[:16]
    if not (prefix / _COMPLETE).exists():
        # A notebook's own thread runs an event loop already, and so cannot start rattler's.
        in_background(lambda: _provision(title, specs, prefix, remedy, announce)).result()
    return prefix


def _provision(
    title: str, specs: Sequence[str], prefix: Path, remedy: str, announce: Announce
) -> None:
    complete = prefix / _COMPLETE
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not complete.exists():
            if announce:
                announce(f"Installing {title} from conda-forge into {prefix}, once.")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(specs, prefix))
            except Exception as error:  # rattler's errors share no narrower base
                cause = str(error).partition("\n")[0]
                raise ToolError(
                    f"Could not install {title} from conda-forge: {cause}",
                    f"Check the network and the space in {prefix.parent}, or {remedy}.",
                ) from error
            complete.touch()


async def _install(specs: Sequence[str], prefix: Path) -> None:
    import rattler

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)


@cache
def _own_tool(name: str, program: str, setting: str) -> Tool:
    remedy = f"Point {setting} at {name} {PINNED[name]} or newer, or unset it for hwflow's own."
    if (found := shutil.which(Path(program).expanduser())) is None:
        raise InputError(f"{setting} is {program}, which is not a program.", remedy)
    path = Path(found).absolute()
    printed = ask_tool(name, [path, "--version"], timeout_s=30)
    if (match := re.match(rf"{name} (\d+\.\d+)\S*", printed, re.IGNORECASE)) is None:
        raise InputError(f"{setting} is {program}, which is not {name}.", remedy)
    if _numbers(match[1]) < _numbers(PINNED[name]):
        raise InputError(f"{program} is {name} {match[1]}, which is too old.", remedy)
    return Tool(path, match[0].split()[1])


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
