"""The files of `hwflow predict`: new rows in, predictions out."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from hwflow.data.arrays import array_table, read_npy, read_npz
from hwflow.data.fitting import describe_gaps
from hwflow.data.idx import read_idx
from hwflow.data.load import check_readable
from hwflow.data.spec import DataSpec
from hwflow.data.table import Table
from hwflow.data.tables import is_index, read_table, unnamed
from hwflow_board.columns import CategoryColumn, NumberColumn
from hwflow_board.errors import InputError
from hwflow_board.features import FeatureEncoder, listing

_FORMULA_STARTS = tuple("=+-@\t\r")


@dataclass(frozen=True, eq=False)
class Rows:
    raw: np.ndarray  # as `FeatureEncoder.encode` takes them, in the file's order
    notes: tuple[str, ...] = ()


def read_rows(path: Path, encoder: FeatureEncoder, spec: DataSpec | None = None) -> Rows:
    """From a table, an NPY or NPZ file, or IDX images. `spec` settles a text table's layout."""
    check_readable(path, "Give a file of rows to predict.")
    missing = encoder.columns[0].missing if encoder.columns else ()
    spec = (spec or DataSpec()).model_copy(update={"missing": missing})
    array = _read_array(path)
    if array is not None and not (array.ndim and len(array)):
        raise InputError(f"{path} has no rows.", "Give an array with one row for each sample.")
    if array is not None and not encoder.columns:
        return Rows(encoder.storable(array))
    if array is not None:
        one_row = array.ndim == 1 and not array.dtype.names and len(encoder.columns) > 1
        return _named_rows(
            array_table(path.name, array[None] if one_row else array, missing), encoder
        )
    texts = [column.name for column in encoder.columns if isinstance(column, CategoryColumn)]
    if (
        spec.header is None
        and texts
        and len(texts) == len(encoder.columns)
        and unnamed(encoder.layout)
    ):
        # A few rows of text alone cannot show that they have no header, but training had none.
        spec = spec.model_copy(update={"header": False})
    table = read_table(path, spec, encoder.layout, ())
    if not encoder.columns:
        return _plain_rows(table, encoder)
    if texts:  # only now is it known which columns must keep their spelling, as in 007
        names = _names(table, encoder)
        table = read_table(
            path, spec, encoder.layout, [names.index(name) for name in texts if name in names]
        )
    return _named_rows(table, encoder)


def write_csv(file: TextIO, columns: Mapping[str, Sequence[object] | np.ndarray]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    cells = (c.tolist() if isinstance(c, np.ndarray) else c for c in columns.values())
    writer.writerows(zip(*(map(_inert, column) for column in cells), strict=True))


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and len(cell) > 1 and cell.startswith(_FORMULA_STARTS)
    return f"'{cell}" if formula else cell


def _read_array(path: Path) -> np.ndarray | None:
    if path.suffix.lower() == ".npy":
        return read_npy(path)
    if "idx3-ubyte" in path.name:
        return read_idx(path, axes=3)
    if path.suffix.lower() != ".npz":
        return None
    for name in ("x", "x_test", "arr_0"):
        if arrays := read_npz(path, (name,)):
            return arrays[name]
    raise InputError(
        f"{path} has no array named x or x_test.", "Save it with np.savez(path, x=...)."
    )


def _names(table: Table, encoder: FeatureEncoder) -> list[str]:
    """What the model calls each column of the table."""
    if unnamed(table.names) or unnamed(encoder.layout):
        return list(encoder.names_for(len(table.names)))
    return table.names


def _named_rows(table: Table, encoder: FeatureEncoder) -> Rows:
    table = table.renamed(_names(table, encoder))
    table.require([column.name for column in encoder.columns])
    cells = {}
    for column in encoder.columns:
        name = column.name
        cells[name] = table.numbers(name) if isinstance(column, NumberColumn) else table.texts(name)
        if isinstance(column, NumberColumn) and column.fill is None:
            _refuse_gaps(table, name, cells[name])
    return Rows(encoder.storable(cells), (*table.notes, *describe_gaps(encoder, cells)))


def _plain_rows(table: Table, encoder: FeatureEncoder) -> Rows:
    names, notes = table.names, table.notes
    if len(names) > encoder.features:
        extra = [
            n
            for n in names
            if n.casefold() in ("label", "class", "target", "y") or is_index(table, n)
        ]
        names, notes = (
            [name for name in names if name not in extra],
            (*notes, f"Not used: {listing(extra)}."),
        )
    columns = [table.numbers(name) for name in names]
    for name, numbers in zip(names, columns, strict=True):
        _refuse_gaps(table, name, numbers)
    values = np.array(columns).T
    if encoder.peak and np.array_equal(values, np.rint(values)):
        values = values.astype(np.int64)
    return Rows(encoder.storable(values), notes)


def _refuse_gaps(table: Table, name: str, numbers: np.ndarray) -> None:
    if (gaps := np.isnan(numbers)).any():
        raise InputError(
            f"In {table.place(int(gaps.argmax()))}, column {name!r} has no value.",
            "Fill it in. The model's data had no gaps, so it has not learnt to fill one.",
        )
