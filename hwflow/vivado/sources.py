"""Lays out the RTL for Vivado, and checks that what Vivado read is what was simulated."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from hwflow.basics.digest import file_digest
from hwflow.compiler.build import GRAPH, LIBRARY, Build
from hwflow.compiler.library import CORRECTIONS, PORTABILITY, finn_sources, fixed
from hwflow_board.errors import CheckError


def check_unchanged(build: Build) -> None:
    """Refuse a build that was edited or damaged after it was compiled."""
    for name, compiled in build.compiled_hashes().items():
        path = build.folder / name
        if not path.is_file() or file_digest(path) != compiled:
            raise CheckError(
                f"{path} is missing, or is not the file that was compiled and simulated.",
                "Copy the whole output folder again, or run hwflow compile.",
            )


def stage_build(build: Build, target: Path) -> None:
    """A copy whose wrappers name their memory files by absolute path, as Vivado needs."""
    shutil.copytree(build.folder, target, ignore=shutil.ignore_patterns(LIBRARY))
    for source in {unit.source for unit in build.units}:
        node, wrapper = Path(source).parent, target / source
        absolute = wrapper.read_bytes().replace(f'"{node}/'.encode(), f'"{target / node}/'.encode())
        wrapper.write_bytes(absolute)


def stage_finn(dependencies: Mapping[str, Path], target: Path) -> dict[str, str]:
    """Copy FINN's sources, corrected, and its dependencies. Returns the settings that name them."""
    copies = {setting: target / folder.name for setting, folder in finn_sources().items()}
    for setting, folder in finn_sources().items():
        shutil.copytree(folder, copies[setting], copy_function=shutil.copyfile)
    for name in {name for fix in CORRECTIONS for name in fix.files}:
        for path in copies["FINN_RTLLIB"].rglob(name):
            path.write_bytes(fixed(path, CORRECTIONS))
    copies["FINN_DEPS"] = target / "dependencies"
    for place, folder in dependencies.items():
        shutil.copytree(folder, copies["FINN_DEPS"] / place, ignore=shutil.ignore_patterns(".git"))
    return {setting: str(folder) for setting, folder in copies.items()}


def check_as_simulated(build: Build, staged: Path, core_script: Path) -> int:
    """Compare the files that the core's Tcl adds, paths aside. Returns how many there were."""
    added = re.findall(r"^add_files -norecurse (\S+)$", core_script.read_text(), re.MULTILINE)
    given = {path.name: path for path in map(Path, added)}
    compiled = build.compiled_hashes()
    del compiled[GRAPH], compiled[f"{build.top}.v"]
    for name, simulated in compiled.items():
        # A wrapper that matches reads its memory files from the staged folder.
        path = staged / name if name.endswith(".dat") else given.get(Path(name).name)
        if path is None or not path.is_file() or _digest(path, name, staged) != simulated:
            raise CheckError(
                f"Vivado did not get the {name} that was simulated, so its bitstream is unproven.",
                "Install the same release of hwflow here as on the machine that compiled it.",
            )
    return len(compiled)


def _digest(path: Path, name: str, staged: Path) -> str:
    if name.startswith(f"{LIBRARY}/"):
        content = fixed(path, PORTABILITY)
    else:
        content = path.read_bytes().replace(f'"{staged}/'.encode(), b'"')
    return hashlib.sha256(content).hexdigest()
