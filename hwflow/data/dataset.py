"""A data set, split and encoded. Training and search get only `TrainingData`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwflow.basics.digest import digest
from hwflow_board.features import FeatureEncoder


@dataclass(frozen=True, eq=False)
class Split:
    x: np.ndarray  # (samples, features): uint8 pixels, or float32
    y: np.ndarray  # int64 (samples,) class indices, or float64 (samples, targets) in their units

    def __len__(self) -> int:
        return len(self.x)


@dataclass(frozen=True, eq=False)
class TrainingData:
    train: Split  # clean: the trainer draws `noise` anew each time it shows a sample
    validation: Split  # already noisy, like the test split
    outputs: int  # classes, or regression targets
    peak: float  # features lie in [0, peak]
    image_shape: tuple[int, int] | None = None
    noise: float = 0.0  # the chance that a pixel x becomes peak - x

    @property
    def features(self) -> int:
        return int(self.train.x.shape[1])

    @property
    def is_regression(self) -> bool:
        return self.train.y.ndim == 2

    @cached_property
    def digest(self) -> str:
        return digest(self)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    training: TrainingData
    test: Split
    encoder: FeatureEncoder  # raw rows to `x`
    classes: tuple[str | int | float | bool, ...]  # the user's labels; empty for regression
    targets: tuple[str, ...] = ()  # the names of the regression targets
    notes: tuple[str, ...] = ()  # what was understood, and what the user should know
