"""Data sets from arrays: in an NPZ file, or handed over in Python, where DataFrames do too."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from hwflow.data.assemble import Source, assemble, image_source
from hwflow.data.dataset import Dataset
from hwflow.data.label_columns import labelled_rows, read_truth
from hwflow.data.limits import check_size
from hwflow.data.spec import DataSpec
from hwflow.data.table import Table
from hwflow.data.tables import table_source
from hwflow_board.errors import InputError
from hwflow_board.features import listing

_HALF_BRIGHT = 128


def dataset_from_arrays(
    x: Any,
    y: Any = None,
    x_test: Any = None,
    y_test: Any = None,
    *,
    spec: DataSpec | None = None,
    seed: int = 0,
    normalise: bool = True,
) -> Dataset:
    """`x` is an array, a DataFrame or a mapping of columns. Without `y`, `spec.label` is in `x`."""
    spec = spec or DataSpec()
    return assemble("data", _source("data", x, y, x_test, y_test, spec, normalise), spec, seed)


def npz_source(path: Path, spec: DataSpec, normalise: bool) -> Source:
    if spec.label or spec.test_path:
        raise InputError(
            f"{path.name} is an NPZ file, which holds its own labels and test set.",
            "Remove data.label and data.test_path.",
        )
    arrays = read_npz(path, ("x_train", "y_train", "x", "y", "x_test", "y_test"))
    x, y = (arrays.get(f"{name}_train", arrays.get(name)) for name in "xy")
    if x is None or y is None:
        raise InputError(
            f"{path} has no array named {'x_train' if x is None else 'y_train'}.",
            "Save it with np.savez(path, x_train=..., y_train=..., x_test=..., y_test=...); "
            "the test arrays are optional.",
        )
    return _source(path.name, x, y, arrays.get("x_test"), arrays.get("y_test"), spec, normalise)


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


def array_table(source: str, x: Any, missing: tuple[str, ...]) -> Table:
    try:
        if not isinstance(x, pd.DataFrame | pd.Series | Mapping):
            x = np.asarray(x)
            if not x.dtype.names:
                x = x.reshape(len(x), math.prod(x.shape[1:]))
                check_size(source, *x.shape)
        frame = pd.DataFrame(x)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source} is not a table: {error}",
            "Give an array or a DataFrame with one row for each sample.",
        ) from error
    return Table.of_frame(source, frame, missing)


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


def _source(
    name: str, x: Any, y: Any, x_test: Any, y_test: Any, spec: DataSpec, normalise: bool
) -> Source:
    if (y is None) != (y_test is None) if x_test is not None else y_test is not None:
        raise InputError(f"{name} has only one of x_test and y_test.", "Give both or neither.")
    parts = (
        {name: (x, y)}
        if x_test is None
        else {name: (x, y), f"the test set of {name}": (x_test, y_test)}
    )
    tables = [array_table(source, rows, spec.missing) for source, (rows, _) in parts.items()]
    if y is not None:
        answers = [
            _answers(table, labels, spec)
            for table, (_, labels) in zip(tables, parts.values(), strict=True)
        ]
        if all(_are_images(rows) for rows, _ in parts.values()):
            return _images([np.asarray(rows) for rows, _ in parts.values()], answers, spec)
        spec = spec.model_copy(update={"label": tuple(answers[0].names)})
        tables = [
            _beside(table, labels, answers[0].names)
            for table, labels in zip(tables, answers, strict=True)
        ]
    return table_source(tables[0], tables[1] if x_test is not None else None, spec, normalise)


def _answers(table: Table, y: Any, spec: DataSpec) -> Table:
    """`y` as a table, whose names differ from those of `x`."""
    answers = array_table(f"y of {table.source}", y, spec.missing)
    frame = answers.frame
    if len(frame) != len(table.frame):
        raise InputError(
            f"In {table.source}, x has {len(table.frame):,} rows but y has {len(frame):,}.",
            "Give one label for each row.",
        )
    if spec.task == "classification" and frame.shape[1] != 1:
        if not (frame.isin([0, 1]).all(axis=None) and (frame.sum(axis=1) == 1).all()):
            raise InputError(
                f"In {table.source}, y has {frame.shape[1]:,} columns, and they are not one-hot.",
                'Give one label for each row, or set data.task = "regression".',
            )
        frame = pd.DataFrame({"y": frame.idxmax(axis=1)})
    if not frame.shape[1] or any(name.isdigit() for name in frame):
        frame.columns = ["y"] if frame.shape[1] == 1 else [f"y{n}" for n in range(frame.shape[1])]
    if shared := [name for name in frame if name in table.frame]:
        if isinstance(y, pd.Series | pd.DataFrame):
            raise InputError(
                f"In {table.source}, x holds {listing(shared)}, which is also y.",
                "Drop it from x, or the model would be handed its answer.",
            )
        frame.columns = [f"target {name}" for name in frame]
    return Table.of_frame(answers.source, frame, spec.missing)


def _beside(table: Table, answers: Table, names: list[str]) -> Table:
    if len(answers.names) != len(names):
        raise InputError(
            f"{answers.source} has {len(answers.names):,} columns, not {len(names):,}.",
            "Give both sets the same targets.",
        )
    labels = (
        answers.frame[names]
        if set(names) == set(answers.names)
        else answers.frame.set_axis(names, axis=1)
    )
    return Table.of_frame(
        table.source, pd.concat([table.frame, labels], axis=1, copy=False), table.missing
    )


def _are_images(x: Any) -> bool:
    """Grids of whole numbers that span most of a byte. Anything else is scaled as a table is."""
    x = np.asarray(x) if np.ndim(x) > 2 else np.empty(0)
    return bool(x.size and x.dtype.kind in "iu" and x.min() >= 0 and _HALF_BRIGHT <= x.max() <= 255)


def _images(images: list[np.ndarray], answers: list[Table], spec: DataSpec) -> Source:
    if images[0].shape[1:] != images[-1].shape[1:]:
        raise InputError(
            f"The training images have the shape {images[0].shape[1:]}, "
            f"but the test images have {images[-1].shape[1:]}.",
            "Give both sets the same shape.",
        )
    names = answers[0].names
    labelled = [labelled_rows(table, names, spec.task) for table in answers]
    kept = [part[table.frame.index] for part, table in zip(images, labelled, strict=True)]
    test_rows = len(kept[1]) if len(kept) > 1 else 0
    source = image_source(np.concatenate(kept), read_truth(labelled, names, spec.task), test_rows)
    return replace(source, notes=tuple(note for table in labelled for note in table.notes))
