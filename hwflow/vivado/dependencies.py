"""finn-hlslib and the board files: FINN names them to Vivado without checking that they exist."""

import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from hwflow.basics.store import Store, cache_folder
from hwflow_board.errors import InputError, ToolError

_TIMEOUT_S = 60


@dataclass(frozen=True)
class Dependency:
    place: str  # in a folder of dependencies, laid out as FINN does
    witness: str  # a pattern that some file in it must match
    url: str  # of a zip file
    inside: str  # the folder to take from that


def _github(place: str, witness: str, repository: str, commit: str, folder: str = "") -> Dependency:
    root = f"{repository.split('/')[1]}-{commit}"
    url = f"https://github.com/{repository}/archive/{commit}.zip"
    return Dependency(place, witness, url, f"{root}/{folder}".rstrip("/"))


# The sources and commits are those of finn-plus. The ZCU104's board files come with Vivado.
HLSLIB = _github(
    "finn-hlslib", "dma.h", "Xilinx/finn-hlslib", "8d979e2bdced486dd25d26607d1ff5ae327ed6a8"
)
BOARD_FILES = {
    "Pynq-Z1": Dependency(
        "board_files/pynq-z1",
        "*/board.xml",
        "https://github.com/cathalmccabe/pynq-z1_board_files/raw/master/pynq-z1.zip",
        "pynq-z1",
    ),
    "Pynq-Z2": Dependency(
        "board_files/pynq-z2",
        "*/board.xml",
        "https://dpoauwgwqsy2x.cloudfront.net/Download/pynq-z2.zip",
        "pynq-z2",
    ),
    "Ultra96": _github(
        "board_files/ultra96v1",
        "*/board.xml",
        "Avnet/bdf",
        "2d49cfc25766f07792c0b314489f21fe916b639b",
        "ultra96v1",
    ),
    "KV260": _github(
        "board_files/kv260_som",
        "*/board.xml",
        "Xilinx/XilinxBoardStore",
        "98e0d3efc901f0b974006bc4370c2a7ad8856c79",
        "boards/Xilinx/kv260_som",
    ),
}


def copy_dependencies(board_name: str, local: Path | None, target: Path) -> None:
    """Copy what this board needs into `target`, from `local` or else from the cache."""
    for dependency in filter(None, (HLSLIB, BOARD_FILES.get(board_name))):
        if local is None:
            store = Store(cache_folder() / "tools")
            entry = store.obtain("finn", dependency, partial(_download, dependency))
            source = entry / dependency.inside
        elif not any((source := local / dependency.place).glob(dependency.witness)):
            raise InputError(
                f"vivado.dependencies has no {dependency.place}/{dependency.witness} in {local}.",
                f"Put the folder {dependency.inside} of {dependency.url} at {source}.",
            )
        shutil.copytree(source, target / dependency.place, ignore=shutil.ignore_patterns(".git"))


def _download(dependency: Dependency, folder: Path) -> None:
    remedy = (
        "Check the network and try again, or set vivado.dependencies to a folder that has that "
        f"file's {dependency.inside} as {dependency.place}."
    )
    try:
        with (
            urlopen(dependency.url, timeout=_TIMEOUT_S) as response,
            tempfile.TemporaryFile(dir=folder) as file,
        ):
            shutil.copyfileobj(response, file)
            with zipfile.ZipFile(file) as archive:
                wanted = (n for n in archive.namelist() if n.startswith(f"{dependency.inside}/"))
                archive.extractall(folder, wanted)
    except (OSError, EOFError, HTTPException, zipfile.BadZipFile, zlib.error) as error:
        raise ToolError(f"Could not download {dependency.url}: {error}.", remedy) from error
    if not any((folder / dependency.inside).glob(dependency.witness)):
        raise ToolError(
            f"{dependency.url} has no {dependency.inside}/{dependency.witness}.", remedy
        )
