from dataclasses import replace

import numpy as np
import pytest

from hwflow.data.dataset import Split, TrainingData
from hwflow.training.batches import BatchStream, Examples
from hwflow.training.quantisers import Grid, muted_features
from hwflow.training.recipe import PAPER, default_recipe
from hwflow.training.spec import Candidate
from tests.training import problems

BYTES = Grid(8, signed=False)


def one_epoch(data, recipe, grid=BYTES, muted=(), seed=0):
    chunks = list(BatchStream(Examples(data, grid, muted), recipe, seed, neurons=10).epoch())
    inputs = np.concatenate([chunk.inputs for chunk in chunks]).reshape(-1, data.features)
    labels = np.concatenate([chunk.targets.argmax(axis=1) for chunk in chunks]).ravel()
    return inputs, labels


def test_an_epoch_shows_each_row_once_with_its_label():
    data = problems.images()
    inputs, labels = one_epoch(
        data, replace(default_recipe(data), batch_size=30, shift=0, stretch=0, dropout=0)
    )
    shown, held = np.column_stack([inputs, labels]), np.column_stack([data.train.x, data.train.y])
    assert np.array_equal(np.unique(shown, axis=0), np.unique(held, axis=0))
    assert not np.array_equal(shown, held)


def warped(row, column, **keys):
    """Where one lit pixel of a 9x11 image ends up, in each sample that still shows it."""
    image = np.zeros((9, 11), np.uint8)
    image[row, column] = 255
    split = Split(np.tile(image.ravel(), (20_000, 1)), np.zeros(20_000, np.int64))
    data = TrainingData(split, split, 2, 255.0, image_shape=image.shape)
    keys = {"shift": 0, "stretch": 0, "dropout": 0} | keys
    chunks = [one_epoch(data, replace(default_recipe(data), **keys), seed=n)[0] for n in range(4)]
    return np.nonzero(np.concatenate(chunks).reshape(-1, *image.shape))[1:]


def test_a_shift_wraps_nothing_around_the_edges():
    rows, columns = warped(0, 10, shift=0.5)
    assert {0, 1} <= set(rows) <= {0, 1, 2}
    assert {9, 10} <= set(columns) <= {8, 9, 10}
    # Each of the two moves is inward or under half a pixel with a chance of 0.84.
    assert len(rows) / 80_000 == pytest.approx(0.84**2, abs=0.08)


def test_a_stretch_moves_the_rim_and_not_the_centre():
    assert [set(places) for places in warped(4, 5, stretch=0.1)] == [{4}, {5}]
    assert all(len(set(places)) > 1 for places in warped(1, 1, stretch=0.1))


def test_a_mirror_swaps_left_and_right():
    rows, columns = warped(2, 1, mirror=0.25)
    assert (set(rows), set(columns)) == ({2}, {1, 9})
    assert np.mean(columns == 9) == pytest.approx(0.25, abs=0.07)


def test_the_papers_noise_and_dropout_come_at_their_rates():
    split = Split(np.zeros((2_000, 50), np.uint8), np.zeros(2_000, np.int64))
    inputs, _ = one_epoch(TrainingData(split, split, 2, 255.0, noise=0.1), PAPER, Grid(1, True))
    shares = [np.mean(inputs == level) for level in (-1, 0, 1)]
    assert shares == pytest.approx([0.72, 0.2, 0.08], abs=0.005)
    assert len(np.unique(inputs, axis=0)) > 1_990


def test_noise_inverts_grey_pixels():
    split = Split(np.full((64, 50), 40, np.uint8), np.zeros(64, np.int64))
    data = TrainingData(split, split, 2, 255.0, noise=0.1)
    assert set(one_epoch(data, default_recipe(data))[0].ravel()) == {40, 215}


def test_balance_shows_a_rare_class_as_often_as_a_common_one():
    data = problems.table(rows=4_000)
    recipe = default_recipe(data)
    assert one_epoch(data, recipe)[1].mean() < 0.1
    assert one_epoch(data, replace(recipe, balance=True))[1].mean() == pytest.approx(0.5, abs=0.05)


def test_only_one_bit_weights_under_noise_mute_the_blank_pixels():
    data, binary = problems.images(noise=0.1), Candidate((4,), 1, 1, 1, seed=0)
    recipe = replace(default_recipe(data), dropout=0)
    muted = muted_features(data, binary, recipe)
    assert set(np.flatnonzero(data.train.x.max(axis=0) == 0)) <= set(muted)
    assert len(muted) < 30
    assert not one_epoch(data, recipe, muted=muted)[0][:, muted].any()
    assert not muted_features(data, binary, PAPER)
    assert not muted_features(data, replace(binary, weight_bits=2), recipe)
    assert not muted_features(problems.images(), binary, recipe)
