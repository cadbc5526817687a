"""Reads text tables: CSV, TSV and their kin, compressed or not."""

import codecs
import csv
import lzma
import tarfile
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from hwflow.data.layout import Layout, Row, find_layout, split_lines
from hwflow.data.limits import check_size
from hwflow.data.spec import Column, DataSpec
from hwflow.data.table import Table, column_names
from hwflow_board.columns import MISSING, tidy
from hwflow_board.errors import InputError
from hwflow_board.features import listing

_SAMPLE_LINES = 1_000
_SAMPLE_CHARACTERS = 2**21
_BLOCK_CHARACTERS = 2**20
_BAD_ARCHIVE = (zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
_DAMAGE = (OSError, EOFError, ValueError, csv.Error, *_BAD_ARCHIVE)


def read_delimited(
    path: Path, spec: DataSpec, known: Collection[str], verbatim: Collection[Column]
) -> Table:
    """`known` are names to expect in the header. The `verbatim` columns are kept as text."""
    text = _TextFile(path, spec.encoding)
    skipped = spec.skip_lines or 0
    with text.open(skipped) as file:
        sample = file.readlines(_SAMPLE_CHARACTERS)[:_SAMPLE_LINES]
        layout = find_layout(path.name, [""] * skipped + sample, spec, known)
    text.check_length(layout)
    wanted = {tidy(c).casefold() if isinstance(c, str) else c for c in verbatim}
    as_text = [
        place
        for position, (place, name) in enumerate(_named(layout, layout.used).items())
        if {name.casefold(), position, position - len(layout.used)} & wanted
    ]
    frame = text.parse(layout, as_text, [*MISSING, *spec.missing])
    used = [place for place in frame if place in layout.used or frame[place].notna().any()]
    if len(used) < layout.width:
        frame = frame[used]
    frame.columns = list(_named(layout, used).values())
    notes = layout.notes
    if blank := text.blank_rows(layout, frame):
        frame, notes = frame.drop(index=blank), (*notes, f"Blank rows skipped: {len(blank):,}.")
    return Table(
        path.name, frame, spec.missing, layout.decimal, notes, partial(text.locate, layout)
    )


def _named(layout: Layout, places: Sequence[int]) -> dict[int, str]:
    names = [layout.header[place] for place in places] if layout.header else range(len(places))
    return dict(zip(places, column_names(names), strict=True))


@dataclass(frozen=True)
class _TextFile:
    path: Path
    encoding: str

    @contextmanager
    def open(self, skip_lines: int = 0) -> Iterator[TextIO]:
        try:
            utf8 = "\ufeff".encode(self.encoding, "ignore") == codecs.BOM_UTF8
        except LookupError as error:
            raise InputError(
                f"data.encoding is {self.encoding!r}, which is not an encoding.",
                "Use a name such as utf-8, cp1252 or utf-16.",
            ) from error
        encoding = "utf-8-sig" if utf8 else self.encoding
        try:
            with get_handle(self.path, "r", encoding=encoding, compression="infer") as opened:
                for _ in range(skip_lines):
                    opened.handle.readline()
                yield opened.handle
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {self.encoding} text.",
                'Save it as "CSV UTF-8", or set data.encoding, for example to cp1252 or utf-16.',
            ) from error
        except _DAMAGE as error:
            raise InputError(
                f"{self.path} is cut off or is not a table: {str(error).strip()}",
                "Check that the file is whole, and that each quotation mark is closed.",
            ) from error

    def check_length(self, layout: Layout) -> None:
        for lines in accumulate(self._counts(layout, "\n")):
            check_size(self.path.name, lines, layout.width)

    def parse(self, layout: Layout, as_text: list[int], missing: list[str]) -> pd.DataFrame:
        places = range(layout.width)
        with self.open(layout.skip_lines) as file, warnings.catch_warnings():
            # `Table` settles a column that mixes numbers and text.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            try:
                frame = pd.read_csv(
                    file,
                    sep=r"\s+" if layout.separator == " " else layout.separator,
                    decimal=layout.decimal,
                    names=places,
                    index_col=False,
                    skipinitialspace=True,
                    dtype=dict.fromkeys(as_text, object),
                    keep_default_na=False,
                    na_values={place: [""] if place in as_text else missing for place in places},
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning):
                self._check_widths(layout)
                raise
        # pandas pads a short row in silence, which leaves a gap in the last column.
        if frame[places[-1]].isna().any():
            separators = sum(self._counts(layout, layout.separator))
            if layout.separator == " " or separators != len(frame) * (layout.width - 1):
                self._check_widths(layout)
        return frame

    def blank_rows(self, layout: Layout, frame: pd.DataFrame) -> list[int]:
        """Rows such as ",,,", which spreadsheets write, but not those such as "NA,NA"."""
        gaps = np.arange(len(frame))
        for name in frame:
            gaps = gaps[pd.isna(frame[name].to_numpy()[gaps])]
        if not gaps.size:
            return []
        return [place for place, row in enumerate(self._rows(layout)) if not row.filled]

    def locate(self, layout: Layout, row: int) -> str:
        """The line of a row of the frame. It takes a second reading, so it is for errors."""
        return f"line {next(islice(self._rows(layout), row, None)).line + layout.skip_lines:,}"

    def _rows(self, layout: Layout) -> Iterator[Row]:
        with self.open(layout.skip_lines) as file:
            yield from split_lines(file, layout.separator)

    def _counts(self, layout: Layout, character: str) -> Iterator[int]:
        with self.open(layout.skip_lines) as file:
            while block := file.read(_BLOCK_CHARACTERS):
                yield block.count(character)

    def _check_widths(self, layout: Layout) -> None:
        for row in self._rows(layout):
            if row.filled and not layout.used[-1] < len(row.cells) <= layout.width:
                raise InputError(
                    f"In {self.path.name}, line {row.line + layout.skip_lines:,} has "
                    f"{len(row.cells):,} values, but the table has {layout.width:,} columns: "
                    f"{listing(row.cells, 4)}.",
                    "Correct or remove the line; if it is the last, the file may be cut off. "
                    "A value that holds the separator needs quotation marks.",
                )
