"""Works out from its first lines how a text table is laid out."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile, zip_longest

from hwflow.data.limits import MIN_ROWS, check_size
from hwflow.data.spec import DataSpec
from hwflow_board.columns import MISSING, match_names
from hwflow_board.errors import InputError
from hwflow_board.features import listing
from hwflow_board.notation import looks_numeric, read_number

# In order of preference. A space stands for any run of spaces and tabs.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_BODY_ROWS = 100
_DECIMAL_CELLS = 2_000


@dataclass(frozen=True)
class Row:
    line: int  # where it starts, from 1
    end: int  # its last line, since a quoted cell may hold line breaks
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def __str__(self) -> str:
        return f"line {self.line:,} ({listing([cell for cell in self.cells if cell], 4)})"


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    width: int
    used: range  # the columns but for blank ones at the edges, which spreadsheets leave
    header: list[str] | None
    skip_lines: int  # above the first row of data
    notes: tuple[str, ...]


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows as pandas counts them, which is without empty lines."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    reader, end = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        row, end = Row(end + 1, reader.line_num, [cell.strip() for cell in cells]), reader.line_num
        if len(cells) > 1 or row.filled:
            yield row


def find_layout(source: str, lines: list[str], spec: DataSpec, known: Collection[str]) -> Layout:
    """`lines` are blank where `spec` skips them. `known` are names to expect in the header."""
    separator = spec.separator or max(SEPARATORS, key=lambda mark: _fitness(lines, mark))
    rows = [row for row in split_lines(lines, separator) if row.filled]
    if not rows:
        raise InputError(f"{source} has no rows.", "Check that the file was saved whole.")
    body = _Body(rows, {*MISSING, *spec.missing})
    check_size(source, 0, body.width)
    first = rows[0] if spec.skip_lines is not None else body.first_row(rows, known)
    above = rows[: rows.index(first)]
    has_header = body.is_header(first, known) if spec.header is None else spec.header
    if has_header is None:
        raise InputError(
            f"In {source}, {first} could be the header or a row of data.",
            "Set data.header to true or false.",
        )
    if not has_header and above and 2 * sum(map(looks_numeric, above[-1].cells)) > body.width:
        raise InputError(
            f"In {source}, {above[-1]} has {len(above[-1].cells):,} values, "
            f"but the rows below have {body.width:,}.",
            f"Correct it, or set data.skip_lines = {above[-1].end} to leave it out.",
        )
    if not (data := rows[len(above) + has_header :]):
        raise InputError(
            f"{source} has no rows below its header.", "Add rows, or set data.header = false."
        )
    decimal = spec.decimal or _decimal(source, data, separator)
    words = [f"{SEPARATORS.get(separator, repr(separator))} between columns"]
    words += ["decimal commas"] * (decimal == ",")
    words += [f"names on line {first.line}" if has_header else "no header"]
    notes = [f"{source} has {', '.join(words)}."]
    if above:
        more = f" to line {above[-1].end:,}" if above[-1].end > above[0].line else ""
        notes.append(f"Skipped as a title: {above[0]}{more}.")
    header = _names(source, first, data, body.width) if has_header else None
    skip_lines = first.end if has_header else first.line - 1
    if len(used := _used(header, data, body.width)) < body.width:
        notes.append(f"Blank columns skipped at the edges: {body.width - len(used):,}.")
    return Layout(separator, decimal, body.width, used, header, skip_lines, tuple(notes))


class _Body:
    """What the rows of data look like, judged well below any title or header."""

    def __init__(self, rows: list[Row], missing: set[str]) -> None:
        self.missing = missing
        self.rows = _typical(rows)
        self.width = len(self.rows[0].cells)
        self.columns = list(zip(*(row.cells for row in self.rows), strict=True))
        self.used = sum(map(any, self.columns))
        self.numeric = [
            place
            for place, cells in enumerate(self.columns)
            if 2 * sum(map(looks_numeric, cells)) > sum(cell not in missing for cell in cells)
        ]
        self.seen = [row.cells for row in rows if len(row.cells) == self.width]

    def first_row(self, rows: list[Row], known: Collection[str]) -> Row:
        """The header, or the first row of data if there is none."""
        top = takewhile(
            lambda row: not (self.numeric and self._full(row) and not self._words(row)), rows
        )
        if headers := [row for row in top if self._full(row)]:
            return max(
                headers, key=lambda row: (_names_any(row, known), row.filled >= self.used - 1)
            )
        fitting = [row for row in rows if len(row.cells) == self.width]
        return next((row for row in fitting if self._full(row) or self._numbers(row)), fitting[0])

    def is_header(self, row: Row, known: Collection[str]) -> bool | None:
        """None if the row could be either."""
        if _names_any(row, known):
            return True
        if words := self._words(row):
            return True if words > len(self._numbers(row)) else None
        if not self._numbers(row):
            return self._is_unique(row)
        # Names can be numbers: positions, years or wavelengths. They rise, which rows seldom do.
        if self._rises(row) and not any(self._rises(other) for other in self.rows if other != row):
            numbers = self._numbers(row)
            if numbers == list(range(len(numbers))):
                return True
            return None if len(numbers) > 5 and len(self.seen) > 10 else False
        return False

    def _is_unique(self, row: Row) -> bool | None:
        """Names do not come again in their columns, but most categories do."""
        others = [cells for cells in self.seen if cells is not row.cells]
        recurs = [
            any(cells[place] == cell for cells in others)
            for place, cell in enumerate(row.cells[: self.width])
            if cell not in self.missing
        ]
        if not recurs or 2 * sum(recurs) > len(recurs):
            return False
        return None if any(recurs) else True

    def _full(self, row: Row) -> bool:
        return abs(len(row.cells) - self.width) <= 1 and 2 * row.filled > self.used

    def _under_numbers(self, row: Row) -> list[str]:
        return [row.cells[place] for place in self.numeric if place < len(row.cells)]

    def _words(self, row: Row) -> int:
        """How many of the row's cells are text in a column of numbers."""
        cells = self._under_numbers(row)
        return sum(cell not in self.missing and not looks_numeric(cell) for cell in cells)

    def _numbers(self, row: Row) -> list[float]:
        values = (read_number(cell.replace(",", "."), ".") for cell in self._under_numbers(row))
        return [value for value in values if value is not None]

    def _rises(self, row: Row) -> bool:
        numbers = self._numbers(row)
        return len(numbers) > 1 and all(low < high for low, high in pairwise(numbers))


def _typical(rows: list[Row]) -> list[Row]:
    """Rows of the commonest width, from the second half."""
    late = rows[len(rows) // 2 :][-_BODY_ROWS:]
    widths = Counter(len(row.cells) for row in late)
    width = max(widths, key=lambda width: (widths[width], width))
    return [row for row in late if len(row.cells) == width]


def _fitness(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator splits most rows alike, and lays bare the most numbers."""
    try:
        rows = [row for row in split_lines(lines, separator) if row.filled]
    except csv.Error:  # a whole line as one cell, longer than the csv module allows
        return 0, -1
    typical = _typical(rows) if rows else []
    if not typical or len(typical[0].cells) == 1:
        return 0, 0
    return sum(looks_numeric(cell) for row in typical for cell in row.cells), len(typical)


def _names_any(row: Row, known: Collection[str]) -> bool:
    return any(not looks_numeric(name) for name in match_names(row.cells, known) if name)


def _decimal(source: str, rows: list[Row], separator: str) -> str:
    marked = (cell for row in rows for cell in row.cells if "." in cell or "," in cell)
    sample = list(islice(marked, _DECIMAL_CELLS))
    if decimal := _likeliest_decimal(sample, separator):
        return decimal
    cell = next(filter(looks_numeric, sample))
    row = next(row for row in rows if cell in row.cells)
    raise InputError(
        f"In {source}, {cell!r} on line {row.line:,} could be "
        f"{read_number(cell, '.'):g} or {read_number(cell, ','):g}.",
        'Set data.decimal to "." or ",".',
    )


def _likeliest_decimal(cells: Iterable[str], separator: str) -> str | None:
    """The mark that most cells call for, or None if they could be read both ways, like 1,234."""
    votes, doubtful = {".": 0, ",": 0}, False
    for cell in cells:
        point, comma = read_number(cell, "."), read_number(cell, ",")
        if (point is None) != (comma is None):
            votes["." if comma is None else ","] += 1
        elif point != comma and ("," in cell or separator == ";"):
            doubtful = True
    if doubtful and not any(votes.values()):
        return None
    return max(votes, key=votes.__getitem__)


def _names(source: str, header: Row, data: list[Row], width: int) -> list[str]:
    names = header.cells
    if not any(names[width:]):
        names = names[:width]
    if len(names) == width - 1:
        if not any(any(row.cells[width - 1 :]) for row in data):
            return [*names, ""]  # each row ends with a separator
        if len({row.cells[0] for row in data}) == len(data):
            return ["", *names]  # R writes no name for its row names
    if len(names) != width:
        raise InputError(
            f"In {source}, {header} names {len(names):,} columns, but the rows have {width:,}.",
            "Correct the header, and quote values that hold the separator, such as decimal commas. "
            "If that line is no header, set data.skip_lines.",
        )
    return names


def _used(header: list[str] | None, data: list[Row], width: int) -> range:
    if header is None and len(data) < MIN_ROWS:  # too few to tell a blank column from a gap
        return range(width)
    rows = [header or [], *(row.cells[:width] for row in data)]
    filled = [place for place, cells in enumerate(zip_longest(*rows)) if any(cells)]
    return range(filled[0], filled[-1] + 1)
