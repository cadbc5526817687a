"""Writes bundles, and adds what later stages learn."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import hwflow_board
from hwflow.basics.boards import BOARDS, Resources
from hwflow_board.bundle import (
    BITSTREAM,
    CHECKSUMS,
    HANDOFF,
    MANIFEST,
    TEST_SET,
    Bundle,
    checksum,
)
from hwflow_board.manifest import Manifest


def write_bundle(
    folder: Path,
    manifest: Manifest,
    raw: np.ndarray,
    truth: np.ndarray | None,
    expected: np.ndarray,
) -> None:
    """Fill `folder` with the manifest, the test set and the runtime's source.

    `truth` holds class indices or rows of targets; it is None for a model without data.
    """
    runtime = Path(hwflow_board.__file__).parent
    shutil.copytree(
        runtime,
        folder / runtime.name,
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    arrays = {"raw": raw, "expected": expected} | ({} if truth is None else {"truth": truth})
    np.savez(folder / TEST_SET, allow_pickle=False, **arrays)
    _seal(folder, replace(manifest, capacity=asdict(BOARDS[manifest.board].capacity)))


def add_resources(folder: Path, source: str, counts: Mapping[str, object]) -> None:
    """Record a section of results.json: "estimate", "synthesis" or "implementation"."""
    manifest = Bundle.open(folder).manifest
    used = {name: int(counts[name]) for name in asdict(Resources())}  # type: ignore[call-overload]
    _seal(folder, replace(manifest, resources={**manifest.resources, source: used}))


def add_bitstream(folder: Path, bitstream: Path, handoff: Path) -> None:
    """Copy in Vivado's .bit and .hwh."""
    manifest = Bundle.open(folder).manifest
    shutil.copyfile(bitstream, folder / BITSTREAM)
    shutil.copyfile(handoff, folder / HANDOFF)
    _seal(folder, manifest)


def _seal(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_text(manifest.to_json())
    # The notebook is left out, since running it changes it.
    files = [folder / name for name in (MANIFEST, TEST_SET, BITSTREAM, HANDOFF)]
    files += sorted(folder.glob("hwflow_board/*.py"))
    lines = [f"{checksum(path)}  {path.relative_to(folder)}\n" for path in files if path.exists()]
    (folder / CHECKSUMS).write_text("".join(lines))
