"""A table from any source, and what its columns hold: numbers or text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from hwflow.data.limits import check_size
from hwflow.data.spec import Column, DataSpec
from hwflow_board.columns import NumberColumn, category, match_names, number, tidy
from hwflow_board.errors import InputError
from hwflow_board.features import listing
from hwflow_board.notation import looks_numeric, unit

_FEW_VALUES = 20
_FEW_WORDS = 3
_MOSTLY = 0.9


def column_names(header: Iterable[object]) -> list[str]:
    """Blank and repeated names become what pandas makes of them, so that DataFrames agree."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header):
        name = base = tidy(cell) or f"Unnamed: {place}"
        repeats = 0
        while name in names:
            repeats += 1
            name = f"{base}.{repeats}"
        names[name] = None
    return list(names)


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    frame: pd.DataFrame  # its index counts the source's rows from 0
    missing: tuple[str, ...] = ()
    decimal: str = "."
    notes: tuple[str, ...] = ()
    locate: Callable[[int], str] | None = None  # from the index to a line of a text file

    @classmethod
    def of_frame(cls, source: str, frame: pd.DataFrame, spec: DataSpec) -> "Table":
        check_size(source, *frame.shape)
        frame = frame.copy(deep=False)
        frame.columns, frame.index = column_names(frame.columns), range(len(frame))
        return cls(source, frame, spec.missing, spec.decimal or ".")

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, key: str, columns: Iterable[Column]) -> list[str]:
        """The names of the columns that the config's `key` lists by name or position."""
        names, found = self.names, []
        for column in columns:
            if isinstance(column, int) and -len(names) <= column < len(names):
                found.append(names[column])
            elif isinstance(column, str) and (matches := match_names([tidy(column)], names)):
                found.extend(matches.values())
            else:
                folded = {name.casefold(): name for name in names}
                close = (
                    get_close_matches(column.casefold(), folded, 1)
                    if isinstance(column, str)
                    else []
                )
                raise InputError(
                    f"data.{key} has {column!r}, but the columns of {self.source} "
                    f"are {listing(names)}.",
                    f"Did you mean {folded[close[0]]!r}?"
                    if close
                    else f"Give a name, or a position from 0 to {len(names) - 1} (-1 is the last). "
                    "If the names look wrong, set data.header or data.separator.",
                )
        return list(dict.fromkeys(found))

    def renamed(self, names: list[str]) -> "Table":
        return replace(self, frame=self.frame.set_axis(names, axis=1, copy=False))

    def having(self, names: list[str]) -> "Table":
        """The table with these names as given, where it spells them in another case."""
        spelling = {own: name for name, own in match_names(names, self.names).items()}
        if absent := sorted(set(names).difference(spelling.values()), key=names.index):
            raise InputError(
                f"{self.source} has no column {listing(absent)}; it has {listing(self.names)}.",
                "Give every column that the model is trained on, in any order.",
            )
        return self.renamed([spelling.get(own, own) for own in self.names])

    def holds_numbers(self, name: str) -> bool:
        """True also with a few stray words, which `numbers` then refuses: a typo is no category."""
        dtype = self.frame[name].dtype
        if dtype.kind in "biuf":
            return True
        if dtype.kind in "mM" or isinstance(dtype, pd.CategoricalDtype):
            return False
        codes, values = self.distinct(name)
        counts = np.bincount(codes)
        texts = [category(value, self.missing) for value in values]
        given = np.array([bool(text) for text in texts])
        words = np.array([bool(text) and not looks_numeric(text) for text in texts])
        if not words.any():
            return True
        if given.sum() <= _FEW_VALUES:  # such as 0, 1, 2 and "3 or more"
            if counts[words].min() > 1:
                return False
        elif words.sum() <= _FEW_WORDS:
            return True
        return bool(counts[given & ~words].sum() >= _MOSTLY * counts[given].sum())

    def numbers(self, name: str) -> np.ndarray:
        """float64, with NaN where a value is missing."""
        column = self.frame[name]
        if column.dtype.kind in "biuf":
            numbers = column.to_numpy(np.float64, na_value=np.nan)
        else:
            codes, values = self.distinct(name)
            numbers = np.array(self._parse(name, codes, values))[codes]
        return NumberColumn(name, missing=self.missing).read(numbers)

    def texts(self, name: str) -> np.ndarray:
        """The category of each row, as objects that share their strings."""
        codes, values = self.distinct(name)
        return np.array([category(value, self.missing) for value in values], object)[codes]

    def distinct(self, name: str) -> tuple[np.ndarray, list[object]]:
        """The column's different values, and which one each row has."""
        try:
            codes, values = pd.factorize(self.frame[name].to_numpy(), use_na_sentinel=False)
        except TypeError as error:
            raise InputError(
                f"Column {name!r} of {self.source} holds lists or records.",
                "Give each value its own column, or add this one to data.ignore.",
            ) from error
        return codes, values.tolist()

    def place(self, row: int) -> str:
        index = self.frame.index[row]
        return f"{self.source}, {self.locate(index) if self.locate else f'row {index + 1:,}'}"

    def _parse(self, name: str, codes: np.ndarray, values: list[object]) -> list[float]:
        numbers, first_unit = [], None
        for code, value in enumerate(values):
            text = category(value, self.missing)
            if (found := number(value, self.decimal, self.missing)) is None:
                raise self._refusal(name, codes, code, text, _remedy(text, self.decimal))
            if text and found:
                first_unit = unit(text) if first_unit is None else first_unit
                if unit(text) != first_unit:
                    remedy = "Write the whole column in one unit."
                    raise self._refusal(name, codes, code, text, remedy)
            numbers.append(found)
        return numbers

    def _refusal(
        self, name: str, codes: np.ndarray, code: int, text: str, remedy: str
    ) -> InputError:
        return InputError(
            f"In {self.place(int((codes == code).argmax()))}, column {name!r} has {text[:60]!r}, "
            "which is not a number like its other values.",
            remedy,
        )


def _remedy(text: str, decimal: str) -> str:
    if looks_numeric(text):
        return (
            f'The decimal mark was taken to be "{decimal}". Correct the value, or set data.decimal.'
        )
    return (
        "Correct or remove it. If it marks a missing value, add it to data.missing; "
        "if the column is not numeric, add that to data.categorical or data.ignore."
    )
