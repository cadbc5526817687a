"""The stage cache: folders named by a key, written aside and renamed when whole."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from hwflow.basics.digest import digest, folder_digests

_SEAL = "hashes.json"


def cache_folder() -> Path:
    """Where stages, data sets and tools are kept."""
    return Path(os.environ.get("HWFLOW_CACHE") or user_cache_path("hwflow")).expanduser().absolute()


def stage_folder() -> Path:
    return Path(os.environ.get("HWFLOW_STAGES") or cache_folder() / "stages").absolute()


@dataclass(frozen=True)
class Store:
    root: Path = field(default_factory=stage_folder)

    def find(self, stage: str, key: object) -> Path | None:
        """The entry for `key`, if it is there and undamaged."""
        entry = self._entry(stage, key)
        return entry if _intact(entry) else None

    def obtain(self, stage: str, key: object, build: Callable[[Path], object]) -> Path:
        """The entry for `key`; `build` fills an empty folder if there is none.

        Entries are read-only. A failed build's folder stays, for its logs, until the next try.
        """
        entry = self._entry(stage, key)
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not _intact(entry):
                partial = entry.with_suffix(".partial")
                for leftover in (entry, partial):
                    shutil.rmtree(leftover, ignore_errors=True)
                partial.mkdir()
                build(partial)
                (partial / _SEAL).write_text(json.dumps(folder_digests(partial)))
                partial.rename(entry)
        return entry

    def entries(self) -> list[Path]:
        """Whole and failed entries. No other file in the folder is the store's."""
        names = "*/" + "[0-9a-f]" * 32
        return sorted([*self.root.glob(names), *self.root.glob(f"{names}.partial")])

    def remove(self, entry: Path) -> bool:
        """False if a run is building it."""
        try:
            with FileLock(entry.with_suffix(".lock"), blocking=False):
                shutil.rmtree(entry, ignore_errors=True)
        except Timeout:
            return False
        return True

    def _entry(self, stage: str, key: object) -> Path:
        return self.root / stage / digest(key)[:32]


def _intact(entry: Path) -> bool:
    try:
        sealed = json.loads((entry / _SEAL).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    found = folder_digests(entry)
    del found[_SEAL]
    return bool(sealed == found)
