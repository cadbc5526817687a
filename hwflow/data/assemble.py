"""From labelled rows of any source to a split and encoded `Dataset`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hwflow.data.dataset import Dataset, Split, TrainingData
from hwflow.data.labels import Truth
from hwflow.data.limits import MIN_ROWS, check_size
from hwflow.data.spec import DataSpec
from hwflow.data.split import SplitRows, split_rows
from hwflow_board.errors import InputError
from hwflow_board.features import FeatureEncoder

Raw = np.ndarray | dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Source:
    """Every row of a data set. If it has its own test set, those rows come last."""

    raw: Raw
    truth: Truth
    test_rows: int
    fit: Callable[[np.ndarray], tuple[FeatureEncoder, list[str]]]  # from training rows; and notes
    image_shape: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()


def image_source(images: np.ndarray, truth: Truth, test_rows: int, peak: int = 255) -> Source:
    sides = [side for side in images.shape[1:] if side > 1]
    encoder = FeatureEncoder(int(np.prod(sides)), peak)
    note = f"Images of {' x '.join(map(str, sides))} pixels, from 0 to {peak}."
    shape = (sides[0], sides[1]) if len(sides) == 2 else None
    return Source(images, truth, test_rows, lambda _: (encoder, [note]), shape)


def assemble(name: str, source: Source, spec: DataSpec, seed: int) -> Dataset:
    truth, rng = source.truth, np.random.default_rng(seed)
    if (usable := len(truth.y) - source.test_rows) < MIN_ROWS:
        raise InputError(
            f"{name} has {usable} labelled rows, and training needs at least {MIN_ROWS}.",
            "Add rows, and check that the file is whole.",
        )
    rows = split_rows(truth.strata, source.test_rows, spec, rng)
    encoder, understood = source.fit(rows.train)
    if spec.noise and encoder.peak is None:
        raise InputError(f"data.noise inverts pixels, but {name} has none.", "Remove data.noise.")
    check_size(name, len(truth.y), encoder.features, "features")
    x = np.ascontiguousarray(encoder.encode(source.raw))
    notes = (
        f"{name}: {len(rows.train):,} training, {len(rows.validation):,} validation "
        f"and {len(rows.test):,} test rows.",
        *source.notes,
        *understood,
        *truth.describe(rows),
        *_repeated_rows(x, rows),
    )
    train, validation, test = (
        Split(x[chosen], truth.y[chosen]) for chosen in (rows.train, rows.validation, rows.test)
    )
    peak = encoder.peak or 1
    if spec.noise:
        for pixels in (validation.x, test.x):
            inverted = rng.random(pixels.shape, np.float32) < spec.noise
            np.subtract(peak, pixels, out=pixels, where=inverted)
    raw_test = test.x if encoder.peak else encoder.storable(take(source.raw, rows.test))
    outputs = len(truth.classes or truth.targets)
    training = TrainingData(train, validation, outputs, float(peak), source.image_shape, spec.noise)
    return Dataset(name, training, test, raw_test, encoder, truth.classes, truth.targets, notes)


def take(raw: Raw, rows: np.ndarray) -> Raw:
    return (
        {name: cells[rows] for name, cells in raw.items()} if isinstance(raw, dict) else raw[rows]
    )


def _repeated_rows(x: np.ndarray, rows: SplitRows) -> list[str]:
    """Rows are compared by a random 64-bit projection of their bits, far faster than a sort."""
    bits = x.view(f"u{x.itemsize}")
    weights = np.random.default_rng(0).integers(2**64, size=x.shape[1], dtype=np.uint64) | 1
    hashes = np.einsum("ij,j->i", bits, weights)
    trained = np.sort(hashes[rows.train])
    tested = hashes[rows.test]
    repeats = int((trained.take(np.searchsorted(trained, tested), mode="clip") == tested).sum())
    if not repeats:
        return []
    return [
        f"{repeats:,} of the {len(tested):,} test rows also appear in training, "
        "which can flatter the test's figures."
    ]
