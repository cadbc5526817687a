"""Reads NPY and NPZ files, never with pickle."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from hwflow.data.limits import check_size
from hwflow_board.errors import InputError


def read_npz(path: Path, wanted: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Those of the `wanted` arrays that the file has, in whatever case it names them."""
    arrays = {}
    with _reading(path), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if (name := member.removesuffix(".npy").lower()) in wanted:
                with archive.open(member) as file:
                    arrays[name] = _read_array(file, f"{name} in {path.name}")
    return arrays


def read_npy(path: Path) -> np.ndarray:
    with _reading(path), path.open("rb") as file:
        return _read_array(file, path.name)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is cut off or is not a NumPy file: {error}", "Save or copy it again."
        ) from error


def _read_array(file: IO[bytes], source: str) -> np.ndarray:
    """The header is judged before any memory is spent on the values."""
    npy = np.lib.format
    first_version = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise InputError(
            f"{source} holds Python objects. Loading them takes pickle, which can run any code.",
            "Save numbers with .astype(float) and text with .astype(str).",
        )
    check_size(source, math.prod(shape[:1]), math.prod(shape[1:]))
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
