"""How one column of a table becomes features."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hwflow_board.errors import InputError
from hwflow_board.notation import read_number

# How pandas, R, SQL, Excel and the UCI archive write a missing value.
MISSING = frozenset(
    {"", "?", "-", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NaT"}
    | {"None", "NULL", "null"}
)
_TRUTHS = {"TRUE": "True", "true": "True", "FALSE": "False", "false": "False"}


@dataclass(frozen=True)
class NumberColumn:
    """A number, carried to [0, 1] by straight lines between knots; without knots it stays raw."""

    name: str
    knots: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()  # the feature at each knot
    fill: float | None = None  # stands in for a missing value; None refuses one
    flags_missing: bool = False  # a second feature is 1 where the value is missing
    missing: tuple[str, ...] = ()  # the user's own spellings of a missing value
    decimal: str = "."  # the mark in numbers that come as text

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def read(self, values: np.ndarray) -> np.ndarray:
        """float64, with NaN where a value is missing."""
        if values.dtype.kind in "biuf":
            numbers = values.astype(np.float64, copy=False)
        else:
            numbers = np.array(
                [self._number(cell, row) for row, cell in enumerate(values.tolist())]
            )
        for marker in self.missing:
            with suppress(ValueError):  # only a marker such as -999 can be among numbers
                numbers = np.where(numbers == float(marker), np.nan, numbers)
        return numbers

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        numbers = self.read(values)
        missing = np.isnan(numbers) if self.knots else ~np.isfinite(numbers)
        if missing.any():
            if self.fill is None:
                raise InputError(
                    f"Row {missing.argmax() + 1:,} has no number in column {self.name!r}.",
                    "Fill it in. The model's data had no gaps, so it has not learnt to fill one.",
                )
            numbers = np.where(missing, self.fill, numbers)
        out[0] = np.interp(numbers, self.knots, self.levels) if self.knots else numbers
        out[1:] = missing

    def _number(self, value: object, row: int) -> float:
        if (found := number(value, self.decimal, self.missing)) is None:
            raise InputError(
                f"Row {row + 1:,} has {value!r} in column {self.name!r}, which holds numbers.",
                f'Correct the value (the decimal mark is "{self.decimal}"), '
                "and check the order of the columns.",
            )
        return found


@dataclass(frozen=True)
class CategoryColumn:
    """One feature for each known category. An unknown category sets none of them."""

    name: str
    categories: tuple[str, ...]  # "" is a missing value
    missing: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.categories)

    def read(self, values: np.ndarray) -> np.ndarray:
        """The category of each value, as text."""
        cells = values.tolist()
        spelt = {cell: category(cell, self.missing) for cell in set(cells)}
        return np.array([spelt[cell] for cell in cells], dtype=str)

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        cells = values.tolist()
        places = {name: place for place, name in enumerate(self.categories)}
        spelt = {cell: category(cell, self.missing) for cell in set(cells)}
        matches = match_names(spelt.values(), self.categories)
        found = {
            cell: places[matches[text]] if text in matches else -1 for cell, text in spelt.items()
        }
        codes = np.fromiter(map(found.__getitem__, cells), np.int32, len(cells))
        np.equal(np.arange(self.width)[:, None], codes, out=out)


def tidy(value: object) -> str:
    """Text without the differences that nobody sees: stray spaces and Unicode's twin forms."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return " ".join(unicodedata.normalize("NFC", text).split())


def match_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """For each wanted name, the same one, or else the only one that differs from it in case."""
    counts = Counter(name.casefold() for name in present)
    loose = {name.casefold(): name for name in present if counts[name.casefold()] == 1}
    exact = set(present)
    return {
        name: name if name in exact else loose[name.casefold()]
        for name in wanted
        if name in exact or name.casefold() in loose
    }


def number(value: object, decimal: str, missing: tuple[str, ...]) -> float | None:
    """NaN if the value is missing, and None if it is no number."""
    if isinstance(value, (float, int)):
        return float(value)
    if not (text := category(value, missing)):
        return np.nan
    return read_number(value, decimal) if isinstance(value, str) else read_number(text, ".")


def category(value: object, missing: tuple[str, ...] = ()) -> str:
    """One spelling for each category, so that 3, 3.0 and " 3" agree, as do all missing values."""
    text = tidy(value)
    if text.endswith(".0") and text[:-2].lstrip("-").isdigit():
        text = text[:-2]
    return "" if text in MISSING or text in missing else _TRUTHS.get(text, text)
