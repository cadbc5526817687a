"""Small, seeded data sets."""

import numpy as np

from hwflow.data.dataset import Split, TrainingData


def _split(x, y, outputs, peak, **more):
    cut = len(x) * 3 // 4
    return TrainingData(Split(x[:cut], y[:cut]), Split(x[cut:], y[cut:]), outputs, peak, **more)


def images(rows=400, noise=0.0, seed=0):
    """Four classes of 6x7 images with a blank border."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=rows)
    inner = rng.integers(2, size=(4, 4, 5))[labels] * 150 + rng.integers(106, size=(rows, 4, 5))
    x = np.pad(inner, ((0, 0), (1, 1), (1, 1))).reshape(rows, -1).astype(np.uint8)
    return _split(x, labels, 4, 255.0, image_shape=(6, 7), noise=noise)


def table(rows=400, seed=0):
    """Two classes, of which the second is rare and overlaps the first."""
    rng = np.random.default_rng(seed)
    x = np.asfortranarray(rng.random((rows, 5), np.float32))
    return _split(x, (x[:, 0] + rng.normal(0, 0.2, rows) > 1.1).astype(np.int64), 2, 1.0)


def prices(rows=400, seed=0):
    """Two targets, in very different units."""
    x = np.asfortranarray(np.random.default_rng(seed).random((rows, 3), np.float32))
    y = np.column_stack([5_000 + 1_000 * x[:, 0] * x[:, 1], 1e-3 * np.sin(3 * x[:, 2])])
    return _split(x, y.astype(np.float64), 2, 1.0)
