"""The output folder. It changes only once a command has succeeded, and only in hwflow's files."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from hwflow_board.errors import InputError

FORMAT_VERSION = 1
RESULTS = "results.json"
REPORT = "report.html"
MODEL = "model.onnx"
NETWORK = "network.npz"
ENCODER = "encoder.json"
DESIGN = "design.json"
SCORES = "scores.npy"
FILES = (RESULTS, REPORT, MODEL, NETWORK, ENCODER, DESIGN, SCORES)
HARDWARE = "hardware"
BUNDLE = "bundle"
VIVADO = "vivado"

_MADE_BY = {"network": "train", "simulation": "compile", "implementation": "bitstream"}

Results = dict[str, Any]


@dataclass(frozen=True)
class OutputFolder:
    path: Path

    def results(self, needs: str | None = None) -> Results:
        """What an earlier command left here, which must include the section `needs`."""
        file = self.path / RESULTS
        try:
            results: Results = json.loads(file.read_bytes())
            version = results["format_version"]
        except OSError as error:
            raise InputError(
                f"Cannot read {file}: {error.strerror}.", "Name the output folder of a run."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{file} is damaged, or is not hwflow's.", "Run the config again to rewrite it."
            ) from None
        if version != FORMAT_VERSION:
            raise NewerFormatError(
                f"{file} has format version {version}, and this hwflow reads {FORMAT_VERSION}.",
                "Upgrade hwflow, or choose another output folder.",
            )
        if needs and needs not in results:
            raise InputError(
                f"The results in {self.path} have no {needs} section.",
                f"Run `hwflow {_MADE_BY[needs]}` with that output folder first.",
            )
        return results

    def earlier_results(self) -> Results:
        """As `results`, but empty if there are none worth keeping."""
        try:
            return self.results()
        except NewerFormatError:
            raise
        except InputError:
            return {}

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to go on if one of these files is the user's own."""
        owned = self._owned()
        for name in names:
            target = self.path / name
            blocked = [p for p in target.parents if p.exists() and not p.is_dir()]
            if blocked or (name not in owned and (target.exists() or target.is_symlink())):
                raise InputError(
                    f"{(blocked or [target])[0]} is in the way, and hwflow did not write it.",
                    "Move it, or choose another output folder with -o.",
                )

    @contextmanager
    def update(self, keep: Callable[[str], bool]) -> Iterator[Path]:
        """Yield an empty folder, then move its files in. Of hwflow's other files, `keep` some."""
        staging = self._private / "staging"
        with self.lock:
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                yield staging
                self._publish(staging, keep)
            finally:
                shutil.rmtree(staging)

    def log(self, name: str) -> Path:
        self._private.mkdir(parents=True, exist_ok=True)
        return self._private.absolute() / f"{name}.log"

    @property
    def lock(self) -> FileLock:
        """Reentrant. Hold it from reading the results to updating them."""
        self._private.mkdir(parents=True, exist_ok=True)
        return FileLock(self._private / "lock", is_singleton=True)

    def _publish(self, staging: Path, keep: Callable[[str], bool]) -> None:
        files = {p.relative_to(staging).as_posix() for p in staging.rglob("*") if p.is_file()}
        self.check_free(files)
        owned = self._owned()
        stale = {name for name in owned - files if not keep(name)}
        self._record(owned | files)
        # The results go last, so that they never describe files that have not arrived.
        for name in sorted(files, key=lambda name: name == RESULTS):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.path / name)
        for name in stale:
            (self.path / name).unlink(missing_ok=True)
        for folder in sorted({p for name in stale for p in Path(name).parents[:-1]}, reverse=True):
            if (self.path / folder).is_dir() and not any((self.path / folder).iterdir()):
                (self.path / folder).rmdir()
        self._record((owned | files) - stale)

    @property
    def _private(self) -> Path:
        return self.path / ".hwflow"

    def _owned(self) -> set[str]:
        ledger = self._private / "files.txt"
        names = ledger.read_text(encoding="utf-8").splitlines() if ledger.exists() else []
        # The folder may come from elsewhere, so its ledger must not reach outside it.
        return {n for n in names if n and not n.startswith("/") and ".." not in Path(n).parts}

    def _record(self, names: set[str]) -> None:
        draft = self._private / "files.new"
        draft.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")
        draft.replace(self._private / "files.txt")


class NewerFormatError(InputError):
    """Results that this release cannot read, and so must not replace."""
