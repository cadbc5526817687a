"""The `[model]` and `[train]` tables, and what they come to for a given data set."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, model_validator

from hwflow.basics.shape import NetworkShape
from hwflow.basics.spec import Bits, ConfigPath, Spec
from hwflow.basics.topology import spell
from hwflow.data.dataset import TrainingData
from hwflow.training.recipe import PAPER, Recipe, augmented, default_recipe, hardened
from hwflow_board.errors import InputError

MAX_WEIGHTS = 20_000_000
_DARK_BELOW = 0.4  # mean brightness
_MIRRORED_SHARE = 0.25
_HIDDEN = (64, 64, 64)
ClassLoss = Literal["cross-entropy", "squared"]
_Width = Annotated[StrictInt, Field(ge=1, le=16_384)]


class ModelSpec(Spec):
    """The network to train, or a QONNX model from elsewhere."""

    hidden: Annotated[tuple[_Width, ...], Field(max_length=32)] = _HIDDEN
    """The width of each hidden layer."""
    input_bits: Bits | None = None
    """Bits for each feature. Unset: 2 for images, 8 for tables, 1 under the paper's recipe."""
    weight_bits: Bits | None = None
    """Bits for each weight. Unset: 2 for images, 4 for tables, 6 for regression."""
    activation_bits: Bits | None = None
    """Bits for each hidden neuron's output. Unset: as for the weights."""
    qonnx: ConfigPath | None = None
    """A QONNX file to build, instead of training."""
    input_scale: Annotated[StrictFloat, Field(gt=0)] = 1.0
    """With qonnx: the model's input is the raw feature times this."""
    input_range: tuple[StrictFloat, StrictFloat] | None = None
    """With qonnx: the lowest and highest input. It sizes a missing quantiser, and is trusted."""

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.qonnx and (self.hidden != _HIDDEN or self.weight_bits or self.activation_bits):
            raise ValueError(
                "a qonnx model brings its own layers: remove hidden, weight_bits and "
                "activation_bits"
            )
        if self.input_range and self.input_range[0] >= self.input_range[1]:
            raise ValueError("input_range must be [lowest, highest]")
        return self


class TrainSpec(Spec):
    """How the network is trained. Unset keys follow the data."""

    recipe: Literal["default", "paper"] = "default"
    """hwflow's own training, or that of the thermal trim-and-graft paper."""
    epochs: Annotated[StrictInt, Field(ge=1, le=100_000)] | None = None
    """Passes over the training set. Unset: 40, more for few rows and fewer for very many."""
    batch_size: Annotated[StrictInt, Field(ge=2, le=8_192)] | None = None
    """Samples in each step. Unset: 32 to 250, by the number of rows."""
    learning_rate: Annotated[StrictFloat, Field(gt=0, le=1)] | None = None
    """The peak rate of the latent weights, which lie in [-1, 1]. Unset: the recipe's."""
    augment: StrictBool | None = None
    """Shift and distort images a little. Unset: for noiseless images with classes."""
    flip: StrictBool = False
    """Show a quarter of the images mirrored left to right. For objects, not for writing."""
    loss: ClassLoss | None = None
    """squared trades some Acc for Rob. Unset: the recipe's; a Pareto search for Rob tries both."""
    balance: StrictBool = False
    """Show each class equally often, which raises Acc on rare classes at some cost to the rest."""
    brevitas_only: StrictBool = False
    """Take every step in Brevitas. Otherwise faster kernels take the first 90% of a long run."""
    harden: StrictBool = False
    """Train a classifier so that flipped bits change fewer predictions."""


@dataclass(frozen=True)
class Candidate:
    """One network to train. The seed fixes its first weights and every batch that it sees."""

    hidden: tuple[int, ...]
    input_bits: int
    weight_bits: int
    activation_bits: int
    seed: int
    root_input: bool = False  # quantise each pixel's square root, for more levels in the dark
    loss: ClassLoss | None = None  # in place of the recipe's

    def adapt(self, recipe: Recipe) -> Recipe:
        """What the recipe comes to for this network. Its batches stay the same."""
        if self.weight_bits == 1:  # a pull toward zero could only make such a weight flicker
            rate = recipe.sign_rate
            recipe = replace(recipe, weight_rate=rate, weight_decay=0.0, weight_penalty=0.0)
        return replace(recipe, loss=self.loss or recipe.loss)

    def shape(self, data: TrainingData) -> NetworkShape:
        widths = (data.features, *self.hidden, data.outputs)
        return NetworkShape.mlp(widths, self.input_bits, self.weight_bits, self.activation_bits)


def resolve(
    model: ModelSpec, train: TrainSpec, data: TrainingData, seed: int = 0
) -> tuple[Candidate, Recipe]:
    """Fill in the defaults that follow the data."""
    if model.input_scale != 1 or model.input_range:
        raise InputError(
            "model.input_scale and model.input_range are for a model from elsewhere.",
            "Remove them to train, or set model.qonnx.",
        )
    recipe = _recipe(train, data)
    if train.recipe == "paper":
        input_bits, bits = 1, 1
    elif data.is_regression:
        input_bits, bits = 8, 6
    else:
        input_bits, bits = (2, 2) if data.image_shape else (8, 4)
    candidate = Candidate(
        model.hidden,
        model.input_bits or input_bits,
        model.weight_bits or bits,
        model.activation_bits or bits,
        seed,
        root_input=train.recipe == "default" and _is_dark(data),
        loss=train.loss,
    )
    check_trainable(candidate.shape(data))
    return candidate, recipe


def check_trainable(shape: NetworkShape) -> None:
    if shape.weights > MAX_WEIGHTS:
        raise InputError(
            f"The network {spell(shape.widths)} has {shape.weights:,} weights, "
            f"and hwflow trains at most {MAX_WEIGHTS:,}.",
            "Use fewer or narrower hidden layers.",
        )


def _is_dark(data: TrainingData) -> bool:
    """With few grey levels there is nothing to gain, and noise needs a symmetric grid."""
    if not data.image_shape or data.is_regression or data.peak < 255 or data.noise:
        return False
    return bool(data.train.x[:2_000].mean() < _DARK_BELOW * data.peak)


def _recipe(train: TrainSpec, data: TrainingData) -> Recipe:
    if len(data.train) < 2:
        raise InputError("Training needs at least 2 rows.", "Bring more data.")
    for key in ("recipe", "balance", "harden", "loss"):
        if data.is_regression and getattr(train, key) != getattr(TrainSpec(), key):
            raise InputError(
                f"train.{key} asks for a way to train classifiers, but the task is regression.",
                f"Remove train.{key}.",
            )
    for key in ("augment", "flip"):
        if getattr(train, key) and not data.image_shape:
            raise InputError(
                f"train.{key} needs two-dimensional greyscale images, which the data are not.",
                f"Remove train.{key}.",
            )
    recipe = (
        PAPER if train.recipe == "paper" else default_recipe(data, train.batch_size, train.epochs)
    )
    if train.augment is not None:
        recipe = augmented(recipe, data) if train.augment else replace(recipe, shift=0, stretch=0)
    if train.harden:
        recipe = hardened(recipe)
    return replace(
        recipe,
        epochs=train.epochs or recipe.epochs,
        batch_size=min(train.batch_size or recipe.batch_size, len(data.train)),
        weight_rate=train.learning_rate or recipe.weight_rate,
        sign_rate=train.learning_rate or recipe.sign_rate,
        mirror=_MIRRORED_SHARE * train.flip,
        balance=train.balance,
        brevitas_only=train.brevitas_only,
    )
