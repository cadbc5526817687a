"""Finds Vivado and Vitis HLS, and checks that FINN supports their release."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from hwflow.vivado.spec import SUPPORTED, VivadoSpec
from hwflow_board.errors import InputError


@dataclass(frozen=True)
class Vivado:
    folder: Path
    version: str
    hls_folder: Path

    @property
    def environment(self) -> dict[str, str]:
        """What FINN needs of Vivado's settings64.sh, and what its own launcher adds."""
        programs = [str(self.folder / "bin"), str(self.hls_folder / "bin")]
        return {
            "XILINX_VIVADO": str(self.folder),
            "XILINX_HLS": str(self.hls_folder),
            # Runs that start together would otherwise race for the Tcl store in ~/.Xilinx.
            "XILINX_LOCAL_USER_DATA": "no",
            "PATH": os.pathsep.join([*programs, *os.get_exec_path()]),
        }


def find_vivado(spec: VivadoSpec) -> Vivado:
    """From `vivado.path`, or else XILINX_VIVADO, or else the PATH."""
    releases = " or ".join(SUPPORTED)
    remedy = (
        f"Set vivado.path to the folder of Vivado {releases}, such as "
        f"/tools/Xilinx/Vivado/{SUPPORTED[-1]}, or source its settings64.sh."
    )
    named = spec.path or os.environ.get("XILINX_VIVADO") or _home("vivado")
    if not named:
        raise InputError(
            "A bitstream needs Vivado, and none was found.",
            f"{remedy} The output folder can also be copied to a machine that has it.",
        )
    folder = Path(named).resolve()
    if not _has(folder, "vivado"):
        raise InputError(f"{folder} is not Vivado's folder: it has no bin/vivado.", remedy)
    # FINN reads the release from the folder's path, so that is the one that must be right.
    if not (match := re.search(r"\b20\d\d\.[12]\b", str(folder))):
        raise InputError(f"FINN needs Vivado's release in its path, and {folder} has none.", remedy)
    if (version := match[0]) not in SUPPORTED:
        raise InputError(f"{folder} is Vivado {version}, but FINN supports {releases}.", remedy)
    siblings = [folder.parent.parent / product / version for product in ("Vitis_HLS", "Vitis")]
    for candidate in (*siblings, os.environ.get("XILINX_HLS"), _home("vitis_hls")):
        if candidate and _has(Path(candidate), "vitis_hls"):
            return Vivado(folder, version, Path(candidate).resolve())
    raise InputError(
        f"FINN's DMAs need Vitis HLS, and there is none beside {folder}.",
        f"Add Vitis HLS {version} with AMD's installer, or set XILINX_HLS to its folder.",
    )


def _has(folder: Path, program: str) -> bool:
    return shutil.which(folder / "bin" / program) is not None


def _home(program: str) -> Path | None:
    found = shutil.which(program)
    return Path(found).resolve().parent.parent if found else None
