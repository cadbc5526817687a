"""Data sets from arrays: in an NPZ file, or handed over in Python, where DataFrames do too."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hwflow.data.assemble import Source, assemble, image_source
from hwflow.data.dataset import Dataset
from hwflow.data.label_columns import labelled_rows, read_truth
from hwflow.data.limits import check_size
from hwflow.data.numpy_files import read_npz
from hwflow.data.spec import DataSpec
from hwflow.data.table import Table
from hwflow.data.table_source import table_source
from hwflow_board.errors import InputError
from hwflow_board.features import row_array

_HALF_BRIGHT = 128
_SETS = ("data", "test data")


def dataset_from_arrays(data: Any, spec: DataSpec, seed: int, normalise: bool = True) -> Dataset:
    """`data` is (x, y) or (x_train, y_train, x_test, y_test), of arrays or DataFrames.

    With `spec.label`, it is one table that holds that column, or a training and a test table.
    """
    parts = list(data) if isinstance(data, tuple | list) else [data]
    if len(parts) > 2 if spec.label else len(parts) not in (2, 4):
        raise InputError(
            f"The data has {len(parts):,} parts, and data.label is {spec.label or 'not set'}.",
            "Give (x, y) or (x_train, y_train, x_test, y_test). Or give a DataFrame, "
            "or a training and a test DataFrame, and name the column to predict in data.label.",
        )
    if spec.label:
        tables = [array_table(name, part, spec) for name, part in zip(_SETS, parts, strict=False)]
        source = table_source(tables, spec, normalise)
    else:
        source = _source(_SETS, parts[::2], parts[1::2], spec, normalise)
    return assemble(_SETS[0], source, spec, seed)


def npz_source(path: Path, spec: DataSpec, normalise: bool) -> Source:
    if spec.label or spec.test_path:
        raise InputError(
            f"{path.name} is an NPZ file, which holds its own labels and test set.",
            "Remove data.label and data.test_path.",
        )
    arrays = read_npz(path, ("x_train", "y_train", "x", "y", "x_test", "y_test"))
    needed = ["x", "y"] if "x" in arrays and "x_train" not in arrays else ["x_train", "y_train"]
    if "x_test" in arrays or "y_test" in arrays:
        needed += ["x_test", "y_test"]
    if absent := [name for name in needed if name not in arrays]:
        raise InputError(
            f"{path} has no array named {' or '.join(absent)}.",
            "Save it with np.savez(path, x_train=..., y_train=..., x_test=..., y_test=...). "
            "Without the last two, a test set is held out.",
        )
    parts = [arrays[name] for name in needed]
    return _source(
        (path.name, f"the test set of {path.name}"), parts[::2], parts[1::2], spec, normalise
    )


def array_table(source: str, x: Any, spec: DataSpec) -> Table:
    try:
        if not isinstance(x, pd.DataFrame | pd.Series | Mapping):
            x = row_array(x)
            if not x.dtype.names:
                x = x.reshape(len(x), math.prod(x.shape[1:]))
                check_size(source, *x.shape)
        frame = pd.DataFrame(x)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source} is not a table: {error}",
            "Give an array or a DataFrame with one row for each sample.",
        ) from error
    return Table.of_frame(source, frame, spec)


def _source(
    names: tuple[str, str], xs: list[Any], ys: list[Any], spec: DataSpec, normalise: bool
) -> Source:
    """`xs` and `ys` hold the training set and, if there is one, the test set."""
    tables = [array_table(name, x, spec) for name, x in zip(names, xs, strict=False)]
    answers = [_answers(table, y, spec) for table, y in zip(tables, ys, strict=True)]
    labels = answers[0].names
    if len(answers[-1].names) != len(labels):
        raise InputError(
            f"{answers[-1].source} has {len(answers[-1].names):,} columns, not {len(labels):,}.",
            "Give both sets the same targets.",
        )
    if set(answers[-1].names) != set(labels):
        answers[-1] = answers[-1].renamed(labels)
    if _are_images(xs[0]):
        return _images([np.asarray(x) for x in xs], answers, spec)
    joined = [
        replace(table, frame=pd.concat([table.frame, y.frame[labels]], axis=1, copy=False))
        for table, y in zip(tables, answers, strict=True)
    ]
    return table_source(joined, spec.model_copy(update={"label": tuple(labels)}), normalise)


def _answers(table: Table, y: Any, spec: DataSpec) -> Table:
    """`y` as a table, whose names differ from those of `x`."""
    answers = array_table(f"y of {table.source}", y, spec)
    frame = answers.frame
    if len(frame) != len(table.frame) or not frame.shape[1]:
        raise InputError(
            f"In {table.source}, x has {len(table.frame):,} rows but y has {len(frame):,}.",
            "Give one label for each row.",
        )
    if spec.task == "classification" and frame.shape[1] != 1:
        if not (frame.isin([0, 1]).all(axis=None) and (frame.sum(axis=1) == 1).all()):
            raise InputError(
                f"In {table.source}, y has {frame.shape[1]:,} columns, and they are not one-hot.",
                'Give one label for each row, or set data.task = "regression".',
            )
        frame = pd.DataFrame({"y": frame.idxmax(axis=1)})
    if all(map(str.isdigit, frame)):
        frame.columns = ["y"] if frame.shape[1] == 1 else [f"y{n}" for n in range(frame.shape[1])]
    for name in set(frame) & set(table.frame):
        if frame[name].equals(table.frame[name]):
            raise InputError(
                f"In {table.source}, x holds {name!r}, which is also y.",
                "Drop it from x, or the model would be handed its answer.",
            )
        frame = frame.rename(columns={name: f"target {name}"})
    return Table.of_frame(answers.source, frame, spec)


def _are_images(x: Any) -> bool:
    """Grids of whole numbers that span most of a byte. Anything else is scaled as a table is."""
    x = np.asarray(x) if np.ndim(x) > 2 else np.empty(0)
    return bool(x.size and x.dtype.kind in "iu" and x.min() >= 0 and _HALF_BRIGHT <= x.max() <= 255)


def _images(images: list[np.ndarray], answers: list[Table], spec: DataSpec) -> Source:
    if images[0].shape[1:] != images[-1].shape[1:]:
        raise InputError(
            f"The training images have the shape {images[0].shape[1:]}, "
            f"but the test images have {images[-1].shape[1:]}.",
            "Give both sets the same shape.",
        )
    names = answers[0].names
    labelled = [labelled_rows(table, names, spec.task) for table in answers]
    kept = [part[table.frame.index] for part, table in zip(images, labelled, strict=True)]
    test_rows = len(kept[1]) if len(kept) > 1 else 0
    source = image_source(np.concatenate(kept), read_truth(labelled, names, spec.task), test_rows)
    return replace(source, notes=tuple(note for table in labelled for note in table.notes))
