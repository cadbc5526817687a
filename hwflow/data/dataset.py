"""A data set, split and encoded. Training and search get only `TrainingData`."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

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
    raw_test: np.ndarray  # the test rows before `encoder`: one array, saved without pickle
    encoder: FeatureEncoder  # raw rows to `x`
    classes: tuple[str | int | float | bool, ...]  # the user's labels; empty for regression
    targets: tuple[str, ...] = ()  # the names of the regression targets
    notes: tuple[str, ...] = ()  # what was understood, and what the user should know

    def save(self, folder: Path) -> None:
        training = self.training
        splits = {"train": training.train, "validation": training.validation, "test": self.test}
        for name, split in splits.items():
            np.save(folder / f"x_{name}.npy", split.x, allow_pickle=False)
            np.save(folder / f"y_{name}.npy", split.y, allow_pickle=False)
        np.save(folder / "raw_test.npy", self.raw_test, allow_pickle=False)
        facts = {key: getattr(self, key) for key in ("name", "classes", "targets", "notes")}
        facts |= {
            key: getattr(training, key) for key in ("outputs", "peak", "image_shape", "noise")
        }
        facts["encoder"] = self.encoder.to_json()
        (folder / "dataset.json").write_text(json.dumps(facts))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The arrays are mapped copy-on-write, so those that a stage never reads cost nothing."""

        def array(name: str) -> np.ndarray:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))

        train, validation, test = (
            Split(array(f"x_{name}"), array(f"y_{name}"))
            for name in ("train", "validation", "test")
        )
        facts = json.loads((folder / "dataset.json").read_text())
        shape = facts["image_shape"] and tuple(facts["image_shape"])
        return cls(
            facts["name"],
            TrainingData(train, validation, facts["outputs"], facts["peak"], shape, facts["noise"]),
            test,
            array("raw_test"),
            FeatureEncoder.from_json(facts["encoder"]),
            *(tuple(facts[key]) for key in ("classes", "targets", "notes")),
        )
