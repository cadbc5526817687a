from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from hwflow.data.dataset import Split
from hwflow.training.recipe import PAPER
from hwflow.training.spec import Candidate, ModelSpec, TrainSpec, resolve
from hwflow_board.errors import InputError
from tests.training import problems


@pytest.mark.parametrize(
    ("data", "bits", "shift", "root"),
    [
        (problems.images(), (2, 2, 2), 0.5, True),
        (problems.images(noise=0.1), (2, 2, 2), 0, False),
        (replace(problems.images(), image_shape=(3, 14)), (2, 2, 2), 0.3, True),  # no blank border
        (problems.table(), (8, 4, 4), 0, False),
        (problems.prices(), (8, 6, 6), 0, False),
        (replace(problems.prices(), image_shape=(1, 3), peak=255.0), (8, 6, 6), 0, False),
    ],
)
def test_defaults_follow_the_data(data, bits, shift, root):
    candidate, recipe = resolve(ModelSpec(), TrainSpec(), data, seed=7)
    assert candidate == Candidate((64, 64, 64), *bits, seed=7, root_input=root)
    assert recipe.shift == shift


@pytest.mark.parametrize("rows", [4, 100, 10_000, 1_000_000])
def test_any_table_gets_enough_steps_but_not_endless_ones(rows):
    data = problems.table(rows)
    _, recipe = resolve(ModelSpec(), TrainSpec(), data)
    assert 600 <= recipe.epochs * (len(data.train) // recipe.batch_size) <= 15_000


def test_the_users_keys_win():
    model = ModelSpec(hidden=[5], input_bits=3, weight_bits=5, activation_bits=7)
    train = TrainSpec(epochs=3, batch_size=10, learning_rate=1, augment=False, harden=True)
    candidate, recipe = resolve(model, train, problems.images())
    assert candidate == Candidate((5,), 3, 5, 7, seed=0, root_input=True)
    assert (recipe.epochs, recipe.batch_size, recipe.weight_rate, recipe.shift) == (3, 10, 1, False)
    assert recipe.upset_noise


def test_nothing_pulls_one_bit_weights_toward_zero():
    candidate, recipe = resolve(ModelSpec(), TrainSpec(harden=True), problems.images())
    assert candidate.adapt(recipe) == recipe
    assert recipe.weight_decay
    assert recipe.weight_penalty
    binary = replace(candidate, weight_bits=1).adapt(recipe)
    assert (binary.weight_decay, binary.weight_penalty) == (0, 0)
    assert binary.weight_rate > recipe.weight_rate


def test_bright_images_keep_an_even_grid():
    data = problems.images()
    bright = replace(data, train=Split(255 - data.train.x, data.train.y))
    assert not resolve(ModelSpec(), TrainSpec(), bright)[0].root_input


def test_the_papers_recipe_is_binary_and_drops_its_rate_where_published():
    candidate, recipe = resolve(ModelSpec(), TrainSpec(recipe="paper"), problems.images())
    assert (candidate.input_bits, candidate.weight_bits, candidate.activation_bits) == (1, 1, 1)
    assert recipe == PAPER
    epochs = np.array([0.5, 99.5, 100.5, 149.5, 150.5, 200.5, 250.5, 498.5])
    assert recipe.rate_factors(epochs / 499) == pytest.approx(
        [1, 1, 0.1, 0.1, 0.01, 1e-3, 1e-4, 1e-4]
    )


@pytest.mark.parametrize(
    ("model", "train", "data", "words"),
    [
        ({}, {"recipe": "paper"}, problems.prices(), "Remove train.recipe"),
        ({}, {"harden": True}, problems.prices(), "Remove train.harden"),
        ({}, {"balance": True}, problems.prices(), "Remove train.balance"),
        ({}, {"loss": "squared"}, problems.prices(), "Remove train.loss"),
        ({}, {"augment": True}, problems.table(), "greyscale images"),
        ({}, {"flip": True}, problems.table(), "greyscale images"),
        ({"hidden": [9_000, 9_000]}, {}, problems.table(), "at most 20,000,000"),
        ({}, {}, replace(problems.table(), train=Split(np.ones((1, 5)), np.ones(1))), "2 rows"),
    ],
)
def test_what_cannot_be_trained_is_refused(model, train, data, words):
    with pytest.raises(InputError, match=words):
        resolve(ModelSpec(**model), TrainSpec(**train), data)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"qonnx": "a.onnx", "hidden": [3]}, "brings its own layers"),
        ({"qonnx": "a.onnx", "input_range": [4, -4]}, "lowest, highest"),
        ({"weight_bits": 9}, "less than or equal to 8"),
        ({"hidden": [64, 0]}, "greater than or equal to 1"),
    ],
)
def test_keys_that_would_be_ignored_or_wrong_are_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        ModelSpec(**keys)
