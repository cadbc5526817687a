"""What the model must predict: classes or regression targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hwflow.data.limits import MAX_OUTPUTS
from hwflow.data.split import SplitRows
from hwflow_board.errors import InputError
from hwflow_board.features import listing

Label = str | int | float | bool

_FEW_CLASSES = 20
_RARE_ROWS = 10


@dataclass(frozen=True, eq=False)
class Truth:
    y: np.ndarray  # as in `Split.y`, for every row
    classes: tuple[Label, ...] = ()
    targets: tuple[str, ...] = ()

    @classmethod
    def of_classes(cls, codes: np.ndarray, labels: list[Label], source: str) -> Self:
        """Row i has the label `labels[codes[i]]`. Labels may repeat, or be unused."""
        used = np.flatnonzero(np.bincount(codes)).tolist()
        classes = tuple(sorted({_whole(labels[code]) for code in used}))
        _check_classes(classes, len(codes), source)
        places = {label: place for place, label in enumerate(classes)}
        return cls(np.array([places.get(label, -1) for label in labels], np.int64)[codes], classes)

    @classmethod
    def of_targets(cls, values: np.ndarray, names: tuple[str, ...]) -> Self:
        if len(names) > MAX_OUTPUTS:
            raise InputError(
                f"There are {len(names):,} targets, and the limit is {MAX_OUTPUTS:,}.",
                "Predict fewer of them.",
            )
        return cls(np.ascontiguousarray(values, np.float64), targets=names)

    @property
    def strata(self) -> np.ndarray:
        return self.y.astype(np.int16) if self.classes else np.zeros(len(self.y), np.int16)

    def describe(self, rows: SplitRows) -> list[str]:
        if not self.classes:
            return [f"Regression on {listing(self.targets)}."]
        trained = np.bincount(self.y[rows.train], minlength=len(self.classes))
        tested = np.bincount(self.y[rows.test], minlength=len(self.classes))
        if not (trained * tested).any():
            raise InputError(
                f"No test label ({self._named(tested > 0)}) "
                f"is a training label ({self._named(trained > 0)}).",
                "Spell the labels the same way in both sets.",
            )
        spellings = [str(label).casefold().rstrip(".") for label in self.classes]
        remarks = {
            "Classes that differ only in case or a full stop": np.array(
                [spellings.count(s) > 1 for s in spellings]
            ),
            "Classes with no training row, which cannot be learnt": trained == 0,
            f"Classes with under {_RARE_ROWS} training rows": (trained > 0)
            & (trained < _RARE_ROWS),
            "Classes with no test row, which Acc leaves out": tested == 0,
        }
        return [f"{len(self.classes):,} classes: {listing(self.classes)}."] + [
            f"{remark}: {self._named(chosen)}."
            for remark, chosen in remarks.items()
            if chosen.any()
        ]

    def _named(self, chosen: np.ndarray) -> str:
        return listing([self.classes[place] for place in np.flatnonzero(chosen)])


def _whole(label: Label) -> Label:
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _check_classes(classes: tuple[Label, ...], rows: int, source: str) -> None:
    if len(classes) < 2:
        raise InputError(
            f"{source} has only one class, {listing(classes)}.",
            "Check data.label, or add rows of another class.",
        )
    remedy = 'To predict a number, set data.task = "regression". Otherwise check data.label.'
    if len(classes) > MAX_OUTPUTS:
        raise InputError(
            f"{source} has {len(classes):,} classes, and the limit is {MAX_OUTPUTS:,}.", remedy
        )
    fractional = any(isinstance(label, float) for label in classes)
    if len(classes) > _FEW_CLASSES and (fractional or 2 * len(classes) > rows):
        raise InputError(
            f"{source} has {len(classes):,} different values in {rows:,} rows "
            f"({listing(classes, 3)}), which do not look like classes.",
            remedy,
        )
