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
TRUE_SCORE = 4.0  # the squared loss pulls the true class to this, and the others to 0

_WARM_UP = 0.15
_PAPER_DROPS = np.array([100, 150, 200, 250]) / 499


@dataclass(frozen=True)
class Recipe:
    name: Literal["default", "paper"]
    epochs: int
    batch_size: int
    loss: Literal["cross-entropy", "squared", "hinge", "huber"]
    weight_rate: float  # the peak learning rate of the latent weights
    sign_rate: float  # of those behind 1-bit weights, which change only as they cross zero
    norm_rate: float  # and of the gains and biases
    weight_decay: float = 0.0
    weight_penalty: float = 0.0  # times a weight, joins its gradient: zeroes those of little use
    dropout: float = 0.0
    shift: float = 0.0  # the standard deviation of an image's move, in pixels
    stretch: float = 0.0  # and of each entry of its 2x2 matrix
    mirror: float = 0.0  # the share of images that are shown mirrored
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
    "paper",
    epochs=499,
    batch_size=100,
    loss="hinge",
    weight_rate=0.02,
    sign_rate=0.02,
    norm_rate=0.02,
    dropout=0.2,
)


def default_recipe(
    data: TrainingData, batch_size: int | None = None, epochs: int | None = None
) -> Recipe:
    rows = len(data.train)
    batch_size = min(batch_size or int(np.clip(rows // 16, 32, 250)), rows)
    steps_per_epoch = rows // batch_size
    fewest_steps = 2_000 if data.is_regression else 600
    steps = np.clip(40 * steps_per_epoch, fewest_steps, 12_000)
    recipe = Recipe(
        "default",
        epochs=epochs or math.ceil(steps / steps_per_epoch),
        batch_size=batch_size,
        loss="huber" if data.is_regression else "cross-entropy",
        weight_rate=0.1,
        sign_rate=0.1,
        norm_rate=0.01,
        frozen_share=0.3 if data.is_regression else 0.0,
    )
    if not data.image_shape or data.is_regression:  # moving an image may change its targets
        return recipe
    # Long runs can afford small steps, which disturb fewer of the rounded weights.
    rate = float(np.clip(2.7 / math.sqrt(recipe.epochs * steps_per_epoch), 0.03, 0.1))
    recipe = replace(recipe, weight_rate=rate, sign_rate=0.2, norm_rate=0.03, weight_decay=0.03)
    if data.noise:  # fresh noise in each batch already keeps the images from being learnt by heart
        return recipe
    return replace(augmented(recipe, data), dropout=0.0 if _has_blank_border(data) else 0.05)


def augmented(recipe: Recipe, data: TrainingData) -> Recipe:
    """Images that fill their frame would lose their edges, so they move less."""
    if _has_blank_border(data):
        return replace(recipe, shift=0.5, stretch=0.05)
    return replace(recipe, shift=0.3)


def hardened(recipe: Recipe) -> Recipe:
    """Noise on the sums widens the margins, and the penalty leaves fewer bits that matter."""
    return replace(recipe, upset_noise=0.35, weight_penalty=1.5e-5, norm_rate=0.03)


def _has_blank_border(data: TrainingData) -> bool:
    mean = data.train.x[:2_000].mean(axis=0).reshape(data.image_shape or ())
    return bool(mean.sum() - mean[1:-1, 1:-1].sum() < 0.005 * mean.sum())
