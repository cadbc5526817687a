"""Reads a table from a file, by its suffix."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow.parquet

from hwflow.data.delimited import read_delimited
from hwflow.data.limits import check_size
from hwflow.data.spec import Column, DataSpec
from hwflow.data.table import Table
from hwflow_board.errors import InputError

_PARQUET = {".parquet", ".parq", ".pq"}
_UNREAD = {".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".h5", ".hdf5", ".mat", ".npy"}
_UNREAD |= {".npz", ".pkl", ".pickle", ".pt", ".feather", ".root", ".tgz", ".zst"}


def read_table(
    path: Path, spec: DataSpec, known: Collection[str], verbatim: Collection[Column]
) -> Table:
    """`known` are names to expect in a header. The `verbatim` columns are kept as text."""
    if path.suffix.lower() in _UNREAD:
        raise InputError(
            f"{path} is a {path.suffix} file, which hwflow does not read as a table.",
            "Save it as CSV or Parquet.",
        )
    if path.suffix.lower() in _PARQUET:
        return _read_parquet(path, spec)
    return read_delimited(path, spec, known, verbatim)


def _read_parquet(path: Path, spec: DataSpec) -> Table:
    try:
        metadata = pyarrow.parquet.read_metadata(path)
        check_size(path.name, metadata.num_rows, metadata.num_columns)
        return Table.of_frame(path.name, pd.read_parquet(path), spec)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(
            f"{path} is cut off or is not a Parquet file: {error}", "Save or copy it again."
        ) from error
