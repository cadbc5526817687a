"""How large and how small a data set may be."""

from hwflow_board.errors import InputError

MIN_ROWS = 10
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_VALUES = 500_000_000
MAX_OUTPUTS = 1_000


def check_size(source: str, rows: int, columns: int, unit: str = "columns") -> None:
    """Refuse too large a table. `rows` may be a count so far."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} {unit}, and the limit is {MAX_COLUMNS:,}.",
            "Keep only the columns that matter, and check that each sample is one row.",
        )
    if rows > (most := min(MAX_ROWS, MAX_VALUES // max(columns, 1))):
        raise InputError(
            f"{source} has more than {most:,} rows, the limit for {columns:,} {unit}.",
            "Use a random sample of the rows.",
        )
