"""The output folder. It changes only once a command has succeeded, and only in hwflow's files."""

import fcntl
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from hwflow.basics.digest import file_digest, folder_digests
from hwflow.basics.spec import user_path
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
_Ledger = set[tuple[str, str]]  # the name and SHA-256 of each file that hwflow wrote


@dataclass(frozen=True)
class OutputFolder:
    path: Path

    @classmethod
    def at(cls, folder: str | PathLike[str]) -> Self:
        return cls(user_path(folder))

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

    def file(self, name: str) -> Path:
        """One of the files that an earlier command left here, as it left it."""
        path = self.path / name
        if not path.is_file() or (name, file_digest(path)) not in self._ledger():
            raise InputError(
                f"{path} is missing, or is not the file that hwflow wrote.",
                "Run the config again, or copy the whole output folder again, with its .hwflow.",
            )
        return path

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to go on if one of these files is the user's own."""
        owned = {name for name, _ in self._ledger()}
        for name in names:
            target = self.path / name
            blocked = [p for p in target.parents if p.exists() and not p.is_dir()]
            if blocked or (name not in owned and (target.exists() or target.is_symlink())):
                raise InputError(
                    f"{(blocked or [target])[0]} is in the way, and hwflow did not write it.",
                    "Move it, or choose another output folder with -o. "
                    "A copy of an output folder needs its hidden .hwflow too.",
                )

    @contextmanager
    def update(self, keep: bool) -> Iterator[Path]:
        """Yield an empty folder, then move its files in. hwflow's others stay if `keep`."""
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

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Holds updates off. Unlike `lock`, readers share it, and it needs no right to write."""
        with ExitStack() as held:
            with suppress(OSError):  # then this is no output folder, as reading it will say
                fcntl.flock(held.enter_context((self._private / "lock").open()), fcntl.LOCK_SH)
            yield

    def _publish(self, staging: Path, keep: bool) -> None:
        files, ledger = folder_digests(staging), self._ledger()
        self.check_free(files)
        kept = {(name, sha256) for name, sha256 in ledger if keep and name not in files}
        outgoing = {name for name, _ in ledger - kept}
        for name in outgoing:
            self._set_aside_if_edited(name, ledger)
        self._record(ledger | files.items())
        # Results go first and come last, so that they never describe another design's files.
        if not keep and RESULTS in outgoing:
            (self.path / RESULTS).unlink(missing_ok=True)
        for name in sorted(files, key=lambda name: name == RESULTS):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.path / name)
        stale = outgoing - files.keys()
        for name in stale:
            (self.path / name).unlink(missing_ok=True)
        for folder in sorted({p for name in stale for p in Path(name).parents[:-1]}, reverse=True):
            if (self.path / folder).is_dir() and not any((self.path / folder).iterdir()):
                (self.path / folder).rmdir()
        self._record(kept | files.items())

    def _set_aside_if_edited(self, name: str, ledger: _Ledger) -> None:
        """A file that the user has changed, such as the notebook, is theirs."""
        path = self.path / name
        if path.is_file() and (name, sha256 := file_digest(path)) not in ledger:
            path.replace(f"{path}.edited-{sha256[:8]}")

    @property
    def _private(self) -> Path:
        return self.path / ".hwflow"

    def _ledger(self) -> _Ledger:
        file = self._private / "files.txt"
        lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
        # The folder may come from elsewhere, so its ledger must not reach outside it.
        return {
            (name, sha256)
            for name, _, sha256 in (line.partition("\t") for line in lines)
            if name and not name.startswith("/") and ".." not in Path(name).parts
        }

    def _record(self, ledger: _Ledger) -> None:
        draft = self._private / "files.new"
        lines = (f"{name}\t{sha256}\n" for name, sha256 in sorted(ledger))
        draft.write_text("".join(lines), encoding="utf-8")
        draft.replace(self._private / "files.txt")


class NewerFormatError(InputError):
    """Results that this release cannot read, and so must not replace."""
