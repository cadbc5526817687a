"""Writes bundles, and adds what later stages learn."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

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

NOTEBOOK = "on_board.ipynb"


def write_bundle(
    folder: Path,
    manifest: Manifest,
    raw: np.ndarray,
    truth: np.ndarray | None,
    expected: np.ndarray,
) -> None:
    """Fill `folder` with the manifest, the test set, the runtime's source and the notebook.

    `truth` holds class indices or rows of targets; it is None for a model without data.
    """
    runtime = Path(hwflow_board.__file__).parent
    shutil.copytree(
        runtime,
        folder / runtime.name,
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    shutil.copyfile(Path(__file__).with_name(NOTEBOOK), folder / NOTEBOOK)
    for stale in (BITSTREAM, HANDOFF):
        (folder / stale).unlink(missing_ok=True)
    arrays = {"raw": raw, "expected": expected} | ({} if truth is None else {"truth": truth})
    np.savez(folder / TEST_SET, allow_pickle=False, **arrays)
    board = BOARDS[manifest.board]
    _seal(folder, replace(manifest, part=board.part, capacity=asdict(board.capacity)))


def add_resources(folder: Path, source: str, counts: Mapping[str, Any]) -> None:
    """Record a section of results.json: "estimate", "synthesis" or "implementation"."""
    manifest = Bundle.open(folder).manifest
    core = counts.get("core", counts)  # Vivado's totals also hold the DMAs, which no budget limits
    used = {name: int(core[name]) for name in asdict(Resources())}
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
