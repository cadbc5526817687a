"""From the user's raw rows to the model's features, the same on the host and on the board."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hwflow_board.columns import CategoryColumn, NumberColumn, match_names, tidy
from hwflow_board.errors import InputError

# Rows that mix numbers and text are stored as records with these two fields. A field for each
# column would overflow the header of an NPY file.
_RECORD = ("hwflow_numbers", "hwflow_texts")


@dataclass(frozen=True)
class FeatureEncoder:
    """Encodes a table if it has `columns`, images if it has a `peak`, or else plain numbers."""

    features: int
    peak: int | None = None  # the brightest pixel
    columns: tuple[NumberColumn | CategoryColumn, ...] = ()
    layout: tuple[str, ...] = ()  # every column of the training table, used or not
    labels: tuple[str, ...] = ()  # those of them that the model predicts

    @classmethod
    def plain(cls, features: int) -> FeatureEncoder:
        return cls(features)

    def encode(self, raw: Any) -> np.ndarray:
        """(samples, features), from an array, a DataFrame, named columns or rows, or one row."""
        if not self.columns:
            values = self._numbers(raw)
            return _finite(values) if self.peak is None else _pixels(values, self.peak)
        cells = self._cells(raw)
        encoded = np.empty((self.features, len(cells[0])), np.float32)
        start = 0
        for column, values in zip(self.columns, cells, strict=True):
            column.encode(values, out=encoded[start : start + column.width])
            start += column.width
        return encoded.T

    def read(self, raw: Any) -> dict[str, np.ndarray]:
        """Each column in use, as float64 or as text."""
        cells = zip(self.columns, self._cells(raw), strict=True)
        return {column.name: column.read(values) for column, values in cells}

    def storable(self, raw: Any) -> np.ndarray:
        """The same raw rows as one array, which can be sliced and saved without pickle."""
        if not self.columns:
            return self._numbers(raw)
        read = list(self.read(raw).values())
        kinds = [[values for values in read if values.dtype.kind == kind] for kind in "fU"]
        parts = numbers, texts = [np.reshape(k, (len(k), len(read[0]))).T for k in kinds]
        if not texts.shape[1]:
            return numbers
        fields = [(name, a.dtype, a.shape[1:]) for name, a in zip(_RECORD, parts, strict=True)]
        records = np.empty(len(texts), fields)
        records[_RECORD[0]], records[_RECORD[1]] = parts
        return records

    @property
    def orders(self) -> tuple[tuple[str, ...], ...]:
        """What columns without names may be: those in use, all but the labels, or all."""
        unlabelled = tuple(name for name in self.layout if name not in self.labels)
        return tuple(column.name for column in self.columns), unlabelled, self.layout

    def names_for(self, width: int) -> tuple[str, ...]:
        for names in self.orders:
            if len(names) == width:
                return names
        used = self.orders[0]
        raise InputError(
            f"The rows have {width:,} values each, but the model takes {len(used):,}.",
            f"Give these columns, in this order: {listing(used)}.",
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> FeatureEncoder:
        columns = tuple(
            (CategoryColumn if "categories" in column else NumberColumn)(**_tuples(column))
            for column in stored["columns"]
        )
        return cls(**{**_tuples(stored), "columns": columns})

    def _numbers(self, raw: Any) -> np.ndarray:
        values = row_array(raw)
        if values.dtype.kind not in "biuf":
            raise InputError(
                f"The input holds {values.dtype.name} values, but the model takes numbers.",
                f"Give an array of {self.features:,} numbers for each sample.",
            )
        batch = values.ndim > 1 and np.prod(values.shape[1:]) == self.features
        if not batch and (values.size != self.features or values.shape[1:] == (1,)):
            raise InputError(
                f"The input has the shape {values.shape}, "
                f"but the model takes {self.features:,} values for each sample.",
                f"Give an array of the shape (samples, {self.features}).",
            )
        return values.reshape(-1, self.features)

    def _cells(self, raw: Any) -> list[np.ndarray]:
        """The values of each column in use."""
        if isinstance(raw, (list, tuple)) and raw and all(isinstance(r, Mapping) for r in raw):
            raw = {key: [row.get(key) for row in raw] for key in {k: 0 for r in raw for k in r}}
        fields = getattr(getattr(raw, "dtype", None), "names", None)
        if fields == _RECORD:
            numbers, texts = (iter(np.atleast_1d(raw)[name].T) for name in _RECORD)
            return [next(texts if isinstance(c, CategoryColumn) else numbers) for c in self.columns]
        keys = list(fields or (raw.keys() if hasattr(raw, "keys") else ()))
        if keys == list(range(len(keys))):
            rows = np.atleast_2d(row_array(raw))
            raw = rows.reshape(len(rows), int(np.prod(rows.shape[1:]))).T
            named = {name: place for place, name in enumerate(self.names_for(len(raw)))}
        else:
            present = {tidy(key): key for key in keys}
            named = {
                name: present[own] for name, own in match_names(self.orders[0], present).items()
            }
        if absent := [column.name for column in self.columns if column.name not in named]:
            raise InputError(
                f"The rows have no column {listing(absent)}; they have {listing(keys)}.",
                "Give every column that the model was trained on, in any order.",
            )
        cells = [np.atleast_1d(row_array(raw[named[column.name]])) for column in self.columns]
        if {values.shape for values in cells} != {cells[0].shape[:1]}:
            raise InputError(
                "The columns differ in length, or two share a name.",
                "Give each column once, with one value for each row.",
            )
        return cells


def listing(names: Any, limit: int = 12, spell: Callable[[Any], str] = repr) -> str:
    """The first few of a sequence, for a message."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(spell(name)[:60] for name in names[:limit]) + more


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in stored.items()}


def row_array(raw: Any) -> np.ndarray:
    """Numbers stay numbers beside text: as text, 1.234 might be read with a decimal comma."""
    try:
        values = np.asarray(raw)
    except ValueError as error:
        raise InputError(
            "The rows differ in length.", "Give the same number of values in each row."
        ) from error
    return np.array(raw, object) if values.dtype.kind == "U" and values is not raw else values


def _finite(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        features = values.astype(np.float32, copy=False)
    if not np.isfinite(features).all():
        row, place = np.argwhere(~np.isfinite(features))[0]
        raise InputError(
            f"Row {row + 1:,} has {values[row, place]} as its value {place + 1:,}.",
            "Give finite numbers: this model has no way to fill a gap.",
        )
    return features


def _pixels(values: np.ndarray, peak: int) -> np.ndarray:
    if not values.size or (values.dtype == np.uint8 and peak == 255):
        return values.astype(np.uint8, copy=False)
    low, high = values.min(), values.max()
    scaled = values.dtype.kind in "fb" and 0 < high <= 1 < peak
    if low >= 0 and high <= peak and not scaled:
        pixels = values.astype(np.uint8, copy=False)
        if values.dtype.kind != "f" or np.array_equal(pixels, values):
            return pixels
    raise InputError(
        f"The pixels are {values.dtype.name} values from {low:g} to {high:g}, "
        f"but the model takes whole numbers from 0 to {peak}.",
        f"Give the raw pixels. For images in [0, 1], that is (x * {peak}).round().astype('uint8').",
    )
