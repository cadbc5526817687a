"""Reads the columns of a table that the model must predict."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from hwflow.data.labels import Label, Truth
from hwflow.data.table import Table
from hwflow_board.columns import MISSING, category, tidy
from hwflow_board.errors import InputError
from hwflow_board.features import listing
from hwflow_board.notation import read_number, unit

_INT64_DIGITS = 18


def labelled_rows(table: Table, labels: list[str], task: str) -> Table:
    """Without the rows that have no label, and with a note of them."""
    if task == "regression":
        if words := [name for name in labels if not table.holds_numbers(name)]:
            raise InputError(
                f"The target {listing(words)} in {table.source} holds text, not numbers.",
                'Check data.label, or set data.task = "classification".',
            )
        lacking = np.any([~np.isfinite(table.numbers(name)) for name in labels], axis=0)
    else:
        codes, found = _read_labels([table], labels[0])
        lacking = np.array([label is None for label in found], bool)[codes]
    if lacking.all():
        raise InputError(
            f"No row of {table.source} has a value for {listing(labels)}.",
            "Check data.label. For rows without labels, use hwflow predict.",
        )
    if not lacking.any():
        return table
    note = (
        f"Left out for having no {listing(labels)}: {lacking.sum():,} of {len(lacking):,} rows, "
        f"the first in {table.place(int(lacking.argmax()))}."
    )
    return replace(table, frame=table.frame[~lacking], notes=(*table.notes, note))


def read_truth(tables: list[Table], labels: list[str], task: str) -> Truth:
    if task == "regression":
        values = [np.concatenate([table.numbers(name) for table in tables]) for name in labels]
        return Truth.of_targets(np.stack(values, axis=1), tuple(labels))
    source = f"Column {labels[0]!r} of {tables[0].source}"
    return Truth.of_classes(*_read_labels(tables, labels[0]), source)


def _read_labels(tables: list[Table], name: str) -> tuple[np.ndarray, list[Any]]:
    """Each row's place in a list of labels, which are numbers if all can be; None is no label."""
    texts: list[str] = []
    codes, numbers, clash = [], [], False
    for table in tables:
        places, values = table.distinct(name)
        codes.append(places + len(texts))
        for value in values:
            text = tidy(value) if isinstance(value, str | bytes) else category(value)
            texts.append("" if text in table.missing else text)
            numbers.append(_label_number(value, text, table.decimal))
        clash |= _spelt_apart(texts[-len(values) :], numbers[-len(values) :])
    given = [
        number for text, number in zip(texts, numbers, strict=True) if text and text not in MISSING
    ]
    if given and None not in given and not clash:
        return np.concatenate(codes), [
            n if text else None for text, n in zip(texts, numbers, strict=True)
        ]
    return np.concatenate(codes), [text or None for text in texts]


def _spelt_apart(texts: list[str], numbers: list[Label | None]) -> bool:
    """A file writes a fraction in one way, so 1.1 beside 1.10 are two codes and no numbers."""
    fractions = {
        text: n for text, n in zip(texts, numbers, strict=True) if isinstance(n, float) and n % 1
    }
    return len(set(fractions.values())) < len(fractions)


def _label_number(value: object, text: str, decimal: str) -> Label | None:
    """None for labels that only text can keep as they are, such as 007, 5% or TRUE."""
    if isinstance(value, bool | int):
        return value
    if re.match(r"0\d", text) or unit(text) or text.lstrip("+-").isalpha():
        return None
    if re.fullmatch(r"[-+]?[0-9]+", text):
        return int(text) if len(text) <= _INT64_DIGITS else None
    return read_number(text, decimal if isinstance(value, str) else ".")
