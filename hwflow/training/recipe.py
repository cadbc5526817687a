"""The two ways to train. Under both, latent weights stay in [-1, 1] on a fixed grid."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hwflow.data.dataset import TrainingData

TRAINING_ROWS_SCORED = 5_000  # training metrics come from a fixed sample of at most this many
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8
NORM_MOMENTUM = 0.1
NORM_EPSILON = 1e-5
HUBER_WIDTH = 0.05  # in standard deviations of a target: narrow, since the metric is the MAE

_WARM_UP = 0.15
_PAPER_DROPS = np.array([100, 150, 200, 250]) / 499


@dataclass(frozen=True)
class Recipe:
    name: Literal["default", "paper"]
    epochs: int
    batch_size: int
    loss: Literal["cross-entropy", "hinge", "huber"]
    weight_rate: float  # the peak learning rate of the latent weights
    norm_rate: float  # and of the gains and biases
    weight_decay: float = 0.0
    weight_penalty: float = 0.0  # times a weight, joins its gradient: zeroes those of little use
    dropout: float = 0.0
    shift: bool = False
    balance: bool = False
    brevitas_only: bool = False
    frozen_share: float = 0.0  # the last part of training, in which batch norm keeps its statistics
    upset_noise: float = 0.0  # hardening: noise on the sums, as if each weight had this spread

    @property
    def pooled_scores(self) -> bool:
        """Whether all scores share one batch norm. If not, each has its own, always frozen."""
        return self.name == "paper"

    def rate_factors(self, done: np.ndarray) -> np.ndarray:
        """The share of the peak rates that applies once this share of training is done."""
        if self.name == "paper":
            return 0.1 ** np.searchsorted(_PAPER_DROPS, done)
        cooling = (1 + np.cos(np.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2
        return np.where(done < _WARM_UP, done / _WARM_UP, cooling)


PAPER = Recipe(
    "paper", epochs=499, batch_size=100, loss="hinge", weight_rate=0.02, norm_rate=0.02, dropout=0.2
)


def default_recipe(data: TrainingData, batch_size: int | None = None) -> Recipe:
    rows = len(data.train)
    batch_size = min(batch_size or int(np.clip(rows // 16, 32, 250)), rows)
    steps_per_epoch = rows // batch_size
    fewest_steps = 2_000 if data.is_regression else 600
    steps = np.clip(40 * steps_per_epoch, fewest_steps, 12_000)
    shift = not data.noise and _has_blank_border(data)
    # Images that neither shift nor carry noise would be learnt by heart.
    overfits = bool(data.image_shape) and not shift and not data.noise
    return Recipe(
        "default",
        epochs=math.ceil(steps / steps_per_epoch),
        batch_size=batch_size,
        loss="huber" if data.is_regression else "cross-entropy",
        weight_rate=0.1,
        norm_rate=0.01,
        weight_decay=0.025 if overfits else 0.0,
        dropout=0.05 if overfits else 0.0,
        shift=shift,
        frozen_share=0.3 if data.is_regression else 0.0,
    )


def hardened(recipe: Recipe) -> Recipe:
    """Noise on the sums widens the margins, and the penalty leaves fewer bits that matter."""
    return replace(recipe, upset_noise=0.35, weight_penalty=1.5e-5, norm_rate=0.03)


def _has_blank_border(data: TrainingData) -> bool:
    """Only then does a shift push nothing out of the frame."""
    if not data.image_shape:
        return False
    mean = data.train.x[:2_000].mean(axis=0).reshape(data.image_shape)
    return bool(mean.sum() - mean[1:-1, 1:-1].sum() < 0.005 * mean.sum())
