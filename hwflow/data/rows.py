"""The files of `hwflow predict`: new rows in, predictions out."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from hwflow.data.arrays import array_table
from hwflow.data.fitting import describe_gaps
from hwflow.data.idx import read_idx
from hwflow.data.load import check_readable
from hwflow.data.numpy_files import read_npy, read_npz
from hwflow.data.spec import DataSpec
from hwflow.data.table import Table
from hwflow.data.table_files import read_table
from hwflow.data.table_source import is_index, unnamed
from hwflow_board.columns import CategoryColumn, NumberColumn
from hwflow_board.errors import InputError
from hwflow_board.features import FeatureEncoder, listing

_LABEL_NAMES = ("label", "class", "target", "y")
_DEFAULTS = DataSpec()
_FORMULA_STARTS = tuple("=+-@\t\r")


@dataclass(frozen=True, eq=False)
class Rows:
    raw: np.ndarray  # as `FeatureEncoder.encode` takes them, in the file's order
    notes: tuple[str, ...] = ()


def read_rows(path: Path, encoder: FeatureEncoder, spec: DataSpec = _DEFAULTS) -> Rows:
    """From a table, an NPY or NPZ file, or IDX images. `spec` settles a text table's layout."""
    check_readable(path, "Give a file of rows to predict.")
    spec = _with_trained_gaps(spec, encoder)
    array = _read_array(path)
    if array is None:
        table = _read_table(path, encoder, spec)
        return _named_rows(table, encoder) if encoder.columns else _plain_rows(table, encoder)
    if not (array.ndim and len(array)):
        raise InputError(f"{path} has no rows.", "Give an array with one row for each sample.")
    if not encoder.columns:
        return Rows(encoder.storable(array))
    if array.ndim == 1 and not array.dtype.names and len(encoder.columns) > 1:
        array = array[None]
    return _array_rows(path.name, array, encoder, spec)


def given_rows(raw: Any, encoder: FeatureEncoder, spec: DataSpec = _DEFAULTS) -> Rows:
    """From Python: anything that the board takes."""
    if not encoder.columns:
        return Rows(encoder.storable(raw))
    if isinstance(raw, pd.DataFrame):
        return _array_rows("the rows", raw, encoder, _with_trained_gaps(spec, encoder))
    cells = encoder.read(raw)
    return Rows(encoder.storable(cells), tuple(describe_gaps(encoder, cells)))


def write_csv(file: TextIO, columns: Mapping[str, Sequence[object] | np.ndarray]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    cells = (c.tolist() if isinstance(c, np.ndarray) else c for c in columns.values())
    writer.writerows(zip(*(map(_inert, column) for column in cells), strict=True))


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and len(cell) > 1 and cell.startswith(_FORMULA_STARTS)
    return f"'{cell}" if formula else cell


def _with_trained_gaps(spec: DataSpec, encoder: FeatureEncoder) -> DataSpec:
    trained = encoder.columns[0].missing if encoder.columns else ()
    return spec.model_copy(update={"missing": (*spec.missing, *trained)})


def _array_rows(source: str, x: Any, encoder: FeatureEncoder, spec: DataSpec) -> Rows:
    """Unlike a text file, an array has no decimal mark of its own, so training's holds."""
    marks = (column.decimal for column in encoder.columns if isinstance(column, NumberColumn))
    spec = spec.model_copy(update={"decimal": spec.decimal or next(marks, None)})
    return _named_rows(array_table(source, x, spec), encoder)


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


def _read_table(path: Path, encoder: FeatureEncoder, spec: DataSpec) -> Table:
    texts = [column.name for column in encoder.columns if isinstance(column, CategoryColumn)]
    if spec.header is None and 0 < len(texts) == len(encoder.columns) and _positional(encoder):
        # A few rows of text alone cannot show that they have no header, but training had none.
        spec = spec.model_copy(update={"header": False})
    places = {order.index(name) for order in encoder.orders for name in texts}
    return read_table(path, spec, encoder.layout, [*texts, *places])


def _positional(encoder: FeatureEncoder) -> bool:
    """Whether the training columns had no names."""
    return unnamed(encoder.layout) or unnamed(encoder.orders[1])


def _named_rows(table: Table, encoder: FeatureEncoder) -> Rows:
    needed, notes = list(encoder.orders[0]), table.notes
    if unnamed(table.names) or (_positional(encoder) and not set(needed) <= set(table.names)):
        table = replace(table, frame=table.frame.drop(columns="Unnamed: 0", errors="ignore"))
        table = table.renamed(list(encoder.names_for(len(table.names))))
        notes += (f"The columns were taken to be, in order: {listing(table.names)}.",)
    table = table.having(needed)
    cells = {}
    for column in encoder.columns:
        name = column.name
        cells[name] = table.numbers(name) if isinstance(column, NumberColumn) else table.texts(name)
        if isinstance(column, NumberColumn) and column.fill is None:
            _refuse_gaps(table, name, cells[name])
    return Rows(encoder.storable(cells), (*notes, *describe_gaps(encoder, cells)))


def _plain_rows(table: Table, encoder: FeatureEncoder) -> Rows:
    names, notes = table.names, table.notes
    if len(names) > encoder.features:
        extra = [name for name in names if name.casefold() in _LABEL_NAMES or is_index(table, name)]
        names = [name for name in names if name not in extra]
        notes += (f"Not used: {listing(extra)}.",)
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
