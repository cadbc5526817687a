"""Loads the data set that a `[data]` table describes."""

from pathlib import Path

from hwflow.basics.digest import digest, file_digest
from hwflow.data.assemble import Source, assemble
from hwflow.data.dataset import Dataset
from hwflow.data.idx import find_idx_files
from hwflow.data.spec import DataSpec
from hwflow_board.errors import InputError


def load_dataset(spec: DataSpec, seed: int, normalise: bool = True) -> Dataset:
    """Read, split and encode. Without `normalise`, numbers stay as an imported model wants them."""
    _files(spec)
    return assemble(spec.title, _source(spec, normalise), spec, seed)


def fingerprint(spec: DataSpec) -> str:
    """Changes with the spec and its files' contents, but not with where they are kept."""
    keys = spec.model_dump(mode="json", exclude={"path", "test_path", "mirror"})
    return digest([spec.title, keys, [file_digest(path) for path in _files(spec)]])


def check_readable(path: Path, remedy: str) -> Path:
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", remedy) from error
    return path


def _files(spec: DataSpec) -> list[Path]:
    if spec.path is None:
        return []
    files = find_idx_files(spec.path) if spec.path.is_dir() else [spec.path]
    remedy = "Check data.{}. A relative path starts at the config's folder."
    files = [check_readable(path, remedy.format("path")) for path in files]
    if spec.name and not spec.path.is_dir():
        raise InputError(
            f"data.name is {spec.name}, so data.path must be a folder of IDX files, "
            f"but it is the file {spec.path}.",
            "Give the folder, or remove data.name to read this file as your own data.",
        )
    if spec.test_path:
        files.append(check_readable(spec.test_path, remedy.format("test_path")))
    return files


def _source(spec: DataSpec, normalise: bool) -> Source:
    # The readers are imported here, since a run whose data is cached needs none of them.
    if spec.path is None or spec.path.is_dir():
        from hwflow.data.builtin import digits_source, idx_source

        if spec.describes_table or (spec.task == "regression" and spec.path is None):
            raise InputError(
                f"[data] describes a table, but data.path is {spec.path or 'not set'}.",
                "Point data.path at the table's file, and leave data.name out.",
            )
        return idx_source(spec) if spec.path or spec.title != "digits" else digits_source(spec)
    if spec.path.suffix.lower() == ".npz":
        from hwflow.data.arrays import npz_source

        return npz_source(spec.path, spec, normalise)
    from hwflow.data.table_source import file_source

    return file_source(spec.path, spec, normalise)
