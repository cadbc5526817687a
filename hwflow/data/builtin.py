"""The data sets that hwflow knows by name, and any other folder of IDX files."""

import numpy as np

from hwflow.data.assemble import Source, image_source
from hwflow.data.download import download
from hwflow.data.idx import read_idx_folder
from hwflow.data.labels import Truth
from hwflow.data.spec import DataSpec

_DIGITS_PEAK = 16


def digits_source(spec: DataSpec) -> Source:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return image_source(
        digits.images.astype(np.uint8), _truth(digits.target, spec), 0, _DIGITS_PEAK
    )


def idx_source(spec: DataSpec) -> Source:
    folder = spec.path or download(spec.title.removesuffix("-odd-even"), spec.mirror)
    images, labels, test_rows = read_idx_folder(folder)
    return image_source(images, _truth(labels, spec), test_rows)


def _truth(labels: np.ndarray, spec: DataSpec) -> Truth:
    if spec.task == "regression":
        return Truth.of_targets(labels[:, None], ("label",))
    if spec.name == "mnist-odd-even":
        return Truth.of_classes(labels % 2, ["even", "odd"], spec.title)
    return Truth.of_classes(labels, list(range(256)), spec.title)
