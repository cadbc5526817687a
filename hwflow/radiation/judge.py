"""What it means, for one sample, that the accelerator's outputs have changed."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from hwflow.radiation import kernels
from hwflow_board.encoding import ScoreDecoder
from hwflow_board.metrics import predictions


class Judge(Protocol):
    def effects(self, rows: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `rows` where these outputs have any effect, and (2, places) effects:
        1 for a changed prediction, and the change in the whole set's Acc or MAE."""


@dataclass(frozen=True, eq=False)
class ClassJudge:
    decoder: ScoreDecoder
    before: np.ndarray
    labels: np.ndarray
    points: np.ndarray  # of Acc, that each sample is worth

    @classmethod
    def of(cls, decoder: ScoreDecoder, scores: np.ndarray, labels: np.ndarray) -> Self:
        counts = np.bincount(labels)
        points = 100 / (counts[labels] * np.count_nonzero(counts))
        return cls(decoder, predictions(scores).astype(np.int32), labels, points)

    def effects(self, rows: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        decoder = self.decoder
        after = kernels.top_classes(outputs, decoder.shift, decoder.scale, decoder.offset)
        places = np.flatnonzero(after != self.before[rows])
        rows = rows[places]
        gained = (after[places] == self.labels[rows]) * 1.0 - (
            self.before[rows] == self.labels[rows]
        )
        return places, np.stack([np.ones(len(places)), gained * self.points[rows]])


@dataclass(frozen=True, eq=False)
class RegressionJudge:
    decoder: ScoreDecoder
    before: np.ndarray
    targets: np.ndarray
    allowed: np.ndarray  # for each target, the move that does not yet count as a change

    @classmethod
    def of(
        cls, decoder: ScoreDecoder, scores: np.ndarray, targets: np.ndarray, tolerance: float
    ) -> Self:
        return cls(decoder, scores, targets, tolerance * np.ptp(targets, axis=0))

    def effects(self, rows: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        after = self.decoder.decode(outputs[:, : len(self.allowed)])
        places = np.flatnonzero((after != self.before[rows]).any(axis=1))
        after, before, targets = (
            after[places],
            self.before[rows[places]],
            self.targets[rows[places]],
        )
        changed = (np.abs(after - before) > self.allowed).any(axis=1)
        error = (np.abs(after - targets) - np.abs(before - targets)).sum(axis=1)
        return places, np.stack([changed, error / self.targets.size])
