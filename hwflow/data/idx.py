"""Folders of IDX files, the format of MNIST."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from hwflow.data.limits import check_size
from hwflow_board.errors import InputError

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_UNSIGNED_BYTES = b"\0\0\x08"
_AGAIN = "Download or copy the file again."


def find_idx_files(folder: Path) -> list[Path]:
    """The four files, gzipped or not, as MNIST, its unpackers, torchvision and EMNIST name them."""
    return [_find(folder, name) for name in FILES]


def _find(folder: Path, name: str) -> Path:
    pattern = "*" + name.replace("t10k", "t[1e][0s][kt]").replace("-idx", "[-.]idx")
    for place in ("", "*/", "*/raw/"):
        found = {
            str(path).removesuffix(".gz"): path
            for suffix in (".gz", "")
            for path in folder.glob(place + pattern + suffix)
            if path.is_file() and not path.name.startswith(".")
        }
        if len(found) > 1:
            raise InputError(
                f"The folder {folder} holds several data sets: {', '.join(sorted(found))}.",
                "Point data.path at a folder with only one.",
            )
        if found:
            return found.popitem()[1]
    raise InputError(
        f"The folder {folder} has no {name} or {name}.gz.",
        f"Put {', '.join(FILES)} there, or point data.path at a table or an NPZ file.",
    )


def read_idx_folder(folder: Path) -> tuple[np.ndarray, np.ndarray, int]:
    """Images, labels, and how many of them, at the end, are the test set."""
    paths = find_idx_files(folder)
    arrays = [read_idx(path, axes) for path, axes in zip(paths, (3, 1, 3, 1), strict=True)]
    for first, second, axes in ((0, 1, slice(1)), (2, 3, slice(1)), (0, 2, slice(1, 3))):
        if arrays[first].shape[axes] != arrays[second].shape[axes]:
            raise InputError(
                f"{paths[first]} has the shape {arrays[first].shape}, "
                f"which does not match {arrays[second].shape} in {paths[second].name}.",
                "Take all four files from the same data set.",
            )
    return np.concatenate(arrays[::2]), np.concatenate(arrays[1::2]), len(arrays[3])


def read_idx(path: Path, axes: int) -> np.ndarray:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            header = file.read(4 + 4 * axes)
            if len(header) < 4 + 4 * axes or header[:4] != _UNSIGNED_BYTES + bytes([axes]):
                raise InputError(
                    f"{path} is not an IDX file of {'images' if axes > 1 else 'labels'}: "
                    f"it begins with {header!r}.",
                    f"{_AGAIN} If it is gzipped, its name must end in .gz.",
                )
            shape = struct.unpack(f">{axes}I", header[4:])
            check_size(str(path), shape[0], math.prod(shape[1:]), "pixels a row")
            content = file.read(math.prod(shape) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut off or unreadable: {error}.", _AGAIN) from error
    if len(content) != math.prod(shape):
        raise InputError(
            f"{path} is cut off or damaged: "
            f"its header promises {math.prod(shape):,} bytes, but it has {len(content):,}.",
            _AGAIN,
        )
    return np.frombuffer(content, np.uint8).reshape(shape)
