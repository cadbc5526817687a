"""A bundle: the folder that holds all that a board needs."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hwflow_board.errors import InputError
from hwflow_board.manifest import Manifest

MANIFEST = "manifest.json"
TEST_SET = "test.npz"
BITSTREAM = "accelerator.bit"
HANDOFF = "accelerator.hwh"
# The format of `sha256sum`. The name differs from that of the stage store's own seal.
CHECKSUMS = "SHA256SUMS"

_COPY_AGAIN = "Copy the whole bundle folder from hwflow's output again."


@dataclass(frozen=True, eq=False)
class Samples:
    """The test set, with the scores that the hardware must give."""

    raw: np.ndarray
    expected: np.ndarray
    truth: np.ndarray | None = None  # class indices or rows of targets; None: generated inputs


@dataclass(frozen=True, eq=False)
class Bundle:
    folder: Path
    manifest: Manifest
    checksums: dict[str, str]

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Bundle:
        """Reads a bundle, and refuses one that is damaged or of a newer format."""
        path = Path(folder).expanduser().absolute()
        if not (path / MANIFEST).exists() and not (path / CHECKSUMS).exists():
            raise InputError(
                f"{path} is not a bundle: it has no {MANIFEST}.",
                "Name the bundle folder in hwflow's output folder, or a copy of it.",
            )
        try:
            lines = (path / CHECKSUMS).read_text("utf-8").splitlines()
            checksums = {line[66:]: line[:64] for line in lines}
        except (OSError, ValueError) as error:
            raise InputError(f"The bundle is damaged: {error}.", _COPY_AGAIN) from error
        for name in sorted({MANIFEST, TEST_SET, *checksums}):
            if Path(name).is_absolute() or ".." in Path(name).parts or not (path / name).is_file():
                raise InputError(f"The bundle is damaged: {name} is missing.", _COPY_AGAIN)
            if checksum(path / name) != checksums.get(name):
                raise InputError(f"The bundle is damaged: {name} has changed.", _COPY_AGAIN)
        return cls(path, Manifest.from_json((path / MANIFEST).read_bytes()), checksums)

    def samples(self) -> Samples:
        with np.load(self.folder / TEST_SET) as stored:
            return Samples(**stored)


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
