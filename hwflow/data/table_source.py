"""From the user's tables to labelled rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwflow.data.assemble import Source
from hwflow.data.fitting import TableFit
from hwflow.data.label_columns import labelled_rows, read_truth
from hwflow.data.limits import MIN_ROWS
from hwflow.data.spec import DataSpec
from hwflow.data.table import Table
from hwflow.data.table_files import read_table
from hwflow_board.columns import MISSING, category
from hwflow_board.errors import InputError
from hwflow_board.features import listing

_INDEX_NAME = re.compile(
    r"unnamed: \d+(\.\d+)?|index|idx|(.*[ _.])?id|(?-i:.*[a-z]I[dD])", re.IGNORECASE
)


def file_source(path: Path, spec: DataSpec, normalise: bool) -> Source:
    known = {c for c in (*spec.label, *spec.ignore, *spec.categorical) if isinstance(c, str)}
    verbatim = (*spec.categorical, *(spec.label if spec.task == "classification" else ()))
    tables = [read_table(path, spec, known, verbatim)]
    if spec.test_path:
        tables.append(read_table(spec.test_path, spec, tables[0].names, verbatim))
    return table_source([_without_totals(table) for table in tables], spec, normalise)


def table_source(tables: list[Table], spec: DataSpec, normalise: bool) -> Source:
    """`tables` holds the training table and, if there is one, the test table."""
    train, *test = tables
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
    whole = [train, *(_aligned(table, train, [*names, *labels]) for table in test)]
    tables = [labelled_rows(table, labels, spec.task) for table in whole]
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
    fit = TableFit(
        columns,
        layout=tuple(train.names),
        labels=tuple(labels),
        missing=spec.missing,
        decimal=train.decimal,
        kept=frozenset([*kept, *categorical]),
        normalise=normalise,
        lacked_labels=tables != whole,
    )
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
    return test.having(needed)


def unnamed(names: Sequence[str]) -> bool:
    return all(name == str(place) for place, name in enumerate(names))


def is_index(table: Table, name: str) -> bool:
    """A column that counts the rows, or distinct whole numbers named like an ID."""
    named = _INDEX_NAME.fullmatch(name)
    counts_on = [category(cell) for cell in table.frame[name].iloc[:2]] in (["0", "1"], ["1", "2"])
    if not ((named or counts_on) and table.holds_numbers(name)):
        return False
    values = table.numbers(name)
    if not named:
        return bool((np.diff(values) == 1).all())
    return not (values % 1 > 0).any() and len(np.unique(values)) > 0.9 * len(values)


def _without_totals(table: Table) -> Table:
    """Spreadsheets often end with a row of sums, which is no sample."""
    sums = []
    for name in table.frame:
        column = table.frame[name].to_numpy()
        if len(column) >= MIN_ROWS and column.dtype.kind in "iuf" and np.isfinite(column[-1]):
            above, last = column[:-1], column[-1]
            largest = abs(last) > np.nanmax(np.abs(above[:MIN_ROWS]), initial=0)
            is_sum = largest and np.isclose(last, np.nansum(above), rtol=1e-3, atol=0)
            sums.append(is_sum and np.count_nonzero(above) > 2)
    if 2 * sum(sums) <= len(sums):
        return table
    note = f"Left out as a row of totals: {table.place(-1)}."
    return replace(table, frame=table.frame.iloc[:-1], notes=(*table.notes, note))
