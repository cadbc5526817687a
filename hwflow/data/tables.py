"""From the user's tables to labelled rows."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hwflow.data.assemble import Source
from hwflow.data.delimited import read_delimited
from hwflow.data.fitting import TableFit
from hwflow.data.label_columns import labelled_rows, read_truth
from hwflow.data.limits import check_size
from hwflow.data.spec import Column, DataSpec
from hwflow.data.table import Table
from hwflow_board.columns import MISSING
from hwflow_board.errors import InputError
from hwflow_board.features import listing

_PARQUET = {".parquet", ".parq", ".pq"}
_UNREAD = {".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".h5", ".hdf5", ".mat", ".npy"}
_UNREAD |= {".npz", ".pkl", ".pickle", ".pt", ".feather", ".root"}
_INDEX_NAME = re.compile(
    r"unnamed: 0(\.\d+)?|index|idx|(.*[ _.])?id|(?-i:.*[a-z]I[dD])", re.IGNORECASE
)


def read_table(
    path: Path, spec: DataSpec, known: Collection[str], verbatim: Collection[Column]
) -> Table:
    """`known` are names to expect in a header. The `verbatim` columns are kept as text."""
    if path.suffix.lower() in _UNREAD:
        raise InputError(
            f"{path} is a {path.suffix} file, which hwflow does not read as a table.",
            "Save it as CSV or Parquet.",
        )
    if path.suffix.lower() in _PARQUET:
        return _read_parquet(path, spec)
    return read_delimited(path, spec, known, verbatim)


def file_source(path: Path, spec: DataSpec, normalise: bool) -> Source:
    known = {c for c in (*spec.label, *spec.ignore, *spec.categorical) if isinstance(c, str)}
    verbatim = (*spec.categorical, *(spec.label if spec.task == "classification" else ()))
    train = read_table(path, spec, known, verbatim)
    if spec.test_path is None:
        return table_source(train, None, spec, normalise)
    test = read_table(spec.test_path, spec, train.names, verbatim)
    return table_source(train, test, spec, normalise)


def table_source(train: Table, test: Table | None, spec: DataSpec, normalise: bool) -> Source:
    if not spec.label:
        raise InputError(
            f"data.label is not set. The columns of {train.source} are {listing(train.names)}.",
            "Set data.label to the name or position of the column to predict; -1 is the last.",
        )
    labels, ignored, categorical, kept = (
        train.find(key, getattr(spec, key)) for key in ("label", "ignore", "categorical", "keep")
    )
    if both := [name for name in labels if name in ignored]:
        raise InputError(f"data.label and data.ignore both have {listing(both)}.", "Remove one.")
    names = [name for name in train.names if name not in {*labels, *ignored}]
    indexes = [n for n in names if n not in {*kept, *categorical} and is_index(train, n)]
    if len(indexes) == len(names):
        indexes = []
    names = [name for name in names if name not in indexes]
    tables = [train, _aligned(test, train, [*names, *labels])] if test else [train]
    tables = [labelled_rows(table, labels, spec.task) for table in tables]
    notes = [note for table in tables for note in table.notes]
    if ignored:
        notes.append(f"Ignored: {listing(ignored)}.")
    if indexes:
        notes.append(f"Left out as an index, unless data.keep names it: {listing(indexes)}.")
    columns = {}
    for name in names:
        numeric = name not in categorical and tables[0].holds_numbers(name)
        parts = [table.numbers(name) if numeric else table.texts(name) for table in tables]
        columns[name] = np.concatenate(parts) if test else parts[0]
    truth = read_truth(tables, labels, spec.task)
    if marks := [label for label in truth.classes if label in MISSING]:
        notes.append(f"The label {listing(marks)} is a class, unless data.missing lists it.")
    numbers = [name for name in names if columns[name].dtype.kind == "f"] + list(truth.targets)
    if spelt := [name for name in numbers if train.frame[name].dtype.kind == "O"]:
        notes.append(f"Text read as numbers, with 5% as 0.05 and true as 1, in: {listing(spelt)}.")
    layout, insisted = tuple(train.names), frozenset([*kept, *categorical])
    fit = TableFit(columns, layout, tuple(labels), spec.missing, insisted, normalise)
    return Source(columns, truth, len(tables[-1].frame) if test else 0, fit, notes=tuple(notes))


def _aligned(test: Table, train: Table, needed: list[str]) -> Table:
    """Columns are matched by name, or by position if either table has no names."""
    if unnamed(test.names) or unnamed(train.names):
        if len(test.names) != len(train.names):
            raise InputError(
                f"{test.source} has {len(test.names):,} columns, "
                f"but {train.source} has {len(train.names):,}.",
                "Give both the same columns.",
            )
        return test.renamed(train.names)
    test.require(needed)
    return test


def unnamed(names: Sequence[str]) -> bool:
    return all(name == str(place) for place, name in enumerate(names))


def _read_parquet(path: Path, spec: DataSpec) -> Table:
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path)
        check_size(path.name, metadata.num_rows, metadata.num_columns)
        return Table.of_frame(path.name, pd.read_parquet(path), spec.missing)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(
            f"{path} is cut off or is not a Parquet file: {error}", "Save or copy it again."
        ) from error


def is_index(table: Table, name: str) -> bool:
    """A first column that counts the rows, or distinct whole numbers named like an ID."""
    column = table.frame[name]
    named = _INDEX_NAME.fullmatch(name)
    if column.dtype.kind not in "iuf" or not (named or name == table.frame.columns[0]):
        return False
    values = column.dropna().to_numpy(np.float64)
    if len(values) < 2 or not np.array_equal(values, np.rint(values)):
        return False
    if named:
        return len(np.unique(values)) > 0.9 * len(values)
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
