"""finn-hlslib and the board files: FINN names them to Vivado without checking that they exist."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hwflow.basics.download import fetch
from hwflow.basics.store import Store, cache_folder
from hwflow_board.errors import InputError, ToolError


@dataclass(frozen=True)
class Dependency:
    place: str  # in a folder of dependencies, laid out as FINN does
    witness: str  # a pattern that some file in it must match
    url: str  # of a zip file
    inside: str  # the folder to take from that
    sha256: str | None = None  # of the zip file, where its address names no commit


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
        "6fba4c40db5a0c480ca96b2f41719f57e83728a54ac9823578ac21667b2e4e7f",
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


def find_dependencies(board_name: str, local: Path | None) -> dict[str, Path]:
    """The folders that this board needs, by their place: in `local`, or else in the cache."""
    needed = filter(None, (HLSLIB, BOARD_FILES.get(board_name)))
    return {each.place: _local(each, local) if local else _cached(each) for each in needed}


def _local(dependency: Dependency, root: Path) -> Path:
    folder = root / dependency.place
    if not any(folder.glob(dependency.witness)):
        raise InputError(
            f"vivado.dependencies has no {dependency.place}/{dependency.witness} in {root}.",
            f"Put the folder {dependency.inside} of {dependency.url} at {folder}.",
        )
    return folder


def _cached(dependency: Dependency) -> Path:
    store = Store(cache_folder() / "tools")
    return store.obtain("finn", dependency, partial(_download, dependency)) / dependency.inside


def _download(dependency: Dependency, folder: Path) -> None:
    url, inside = dependency.url, dependency.inside
    remedy = f"set vivado.dependencies to a folder with that file's {inside} as {dependency.place}"
    content = fetch(url, dependency.sha256, remedy)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            wanted = (name for name in archive.namelist() if name.startswith(f"{inside}/"))
            archive.extractall(folder, wanted)
    except (EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ToolError(f"{url} arrived damaged: {error}.", f"Try again, or {remedy}.") from error
    if not any((folder / inside).glob(dependency.witness)):
        raise ToolError(f"{url} has no {inside}/{dependency.witness}.", f"Instead, {remedy}.")
