from dataclasses import replace

import numpy as np
import pytest

from hwflow_board import Accelerator
from hwflow_board.encoding import ScoreDecoder
from hwflow_board.errors import InputError, ToolError
from tests.board.software import SoftwareLink, manifest_of
from tests.deployment.runs import scaled_network

NETWORK = scaled_network((16, 8, 3), 2, 255)
IMAGES = np.random.default_rng(0).integers(256, size=(10_001, 4, 4), dtype=np.uint8)
SCORES = NETWORK.scores(IMAGES.reshape(-1, 16).astype(np.float32))


def accelerator(network=NETWORK, batch=None, **described):
    manifest = manifest_of(network, **described)
    return Accelerator(manifest, SoftwareLink(network, manifest), batch=batch)


def test_ten_thousand_and_one_rows_in_batches_of_a_thousand():
    batched = accelerator(batch=1000)
    assert np.array_equal(batched.scores(IMAGES), SCORES)
    assert batched.link.batches == [1000] * 10 + [1]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (np.asfortranarray(IMAGES.reshape(-1, 16)), SCORES),
        (IMAGES[::-3], SCORES[::-3]),
        (np.repeat(IMAGES.reshape(-1, 16), 2, axis=1)[:, ::2], SCORES),
        (IMAGES[7], SCORES[7:8]),
        (IMAGES[7].ravel().tolist(), SCORES[7:8]),
        (IMAGES[:9].astype(float), SCORES[:9]),
        (IMAGES[:0], SCORES[:0]),
    ],
    ids=["fortran", "strided rows", "strided columns", "one image", "a list", "floats", "none"],
)
def test_the_form_of_the_rows_does_not_matter(raw, expected):
    assert np.array_equal(accelerator().scores(raw), expected)


def test_images_in_zero_to_one_are_refused():
    with pytest.raises(InputError, match="from 0 to 255"):
        accelerator().predict(IMAGES[:5] / 255)


@pytest.mark.parametrize("classes", [(1, 3, 7), ("cat", "<script>", "=1+1"), (1, "other", 2.5)])
def test_predictions_are_the_users_labels(classes):
    predicted = accelerator(classes=classes).predict(IMAGES[:200]).tolist()
    assert predicted == [classes[index] for index in SCORES[:200].argmax(axis=1)]


def test_the_lowest_index_wins_a_tie():
    flat = replace(NETWORK, decoder=ScoreDecoder(np.zeros(3), np.zeros(3), np.array([0, 1.0, 1])))
    assert set(accelerator(flat).predict(IMAGES[:50])) == {1}


def test_one_output_decides_between_two_classes():
    network = scaled_network((16, 8, 1), 2, 255)
    scores = network.scores(IMAGES.reshape(-1, 16))[:, 0]
    predicted = accelerator(network, classes=("no", "yes")).predict(IMAGES)
    assert np.array_equal(predicted, np.where(scores > 0, "yes", "no"))


def test_a_regression_predicts_its_targets():
    assert np.array_equal(accelerator(targets=("a", "b", "c")).predict(IMAGES), SCORES)


def test_a_link_that_loses_samples_is_an_error():
    lossy = accelerator(batch=2)
    exchange = lossy.link.exchange
    lossy.link.exchange = lambda batches: list(exchange(batches))[:-1]
    with pytest.raises(ToolError, match="4 of 5"):
        lossy.scores(IMAGES[:5])


def test_a_batch_needs_a_row():
    with pytest.raises(InputError, match="batch"):
        accelerator(batch=0)
