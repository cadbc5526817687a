"""A small table in many spellings, and ways to load and compare it."""

import gzip
import struct

import numpy as np
import pandas as pd

from hwflow.data.idx import FILES
from hwflow.data.load import load_dataset
from hwflow.data.spec import DataSpec


def frame(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "length": rng.uniform(1, 9, rows).round(2),
            "mass": rng.integers(500, 5_000, rows),
            "site": rng.choice(["north", "far south"], rows),
            "kind": np.resize(["a", "b", "c"], rows),
        }
    )


def load(folder, content, name="table.csv", seed=0, **keys):
    """`content` is a DataFrame, text or bytes."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_dataset(DataSpec(**{"path": path, "label": "kind", **keys}), seed)


def splits(dataset):
    return dataset.training.train, dataset.training.validation, dataset.test


def assert_same(found, expected):
    assert found.classes == expected.classes
    for one, other in zip(splits(found), splits(expected), strict=True):
        np.testing.assert_array_equal(one.x, other.x)
        np.testing.assert_array_equal(one.y, other.y)


def notes(dataset):
    return "\n".join(dataset.notes)


def idx_bytes(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + array.tobytes()
    )


def write_idx_folder(folder):
    """Writes four gzipped files, and returns their arrays."""
    rng = np.random.default_rng(0)
    arrays = []
    for rows in (200, 50):
        arrays.append(rng.integers(256, size=(rows, 6, 5), dtype=np.uint8))
        arrays.append(np.resize(np.arange(10, dtype=np.uint8), rows))
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in zip(FILES, arrays, strict=True):
        (folder / f"{name}.gz").write_bytes(gzip.compress(idx_bytes(array)))
    return arrays
