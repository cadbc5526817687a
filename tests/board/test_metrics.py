import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from hwflow_board.metrics import accuracy, evaluate, robustness
from hwflow_board.noise import invert, sweep


def test_acc_of_the_published_counts():
    """From the saved results of Cormenier, Manzan, Branchini and Contucci."""
    right = [936, 1075, 870, 859, 806, 700, 871, 890, 772, 820]
    samples = [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    labels = np.repeat(np.arange(10), samples)
    wrong = np.concatenate([np.arange(n) >= r for r, n in zip(right, samples, strict=True)])
    assert accuracy(np.eye(10)[(labels + wrong) % 10], labels) == pytest.approx(85.81522393)


@pytest.mark.filterwarnings("ignore:y_pred contains")
def test_acc_leaves_out_a_class_without_samples():
    rng = np.random.default_rng(0)
    scores, labels = rng.normal(size=(200, 4)), rng.choice([0, 1, 3], 200)
    expected = 100 * balanced_accuracy_score(labels, scores.argmax(axis=1))
    assert accuracy(scores, labels) == pytest.approx(expected)


def test_rob_on_paper_and_under_an_affine_map():
    scores, labels = np.array([[4.0, 1, 0], [2, 5, -5]]), np.array([0, 0])
    assert robustness(scores, labels) == 0
    assert robustness(scores, np.array([0, 1])) == pytest.approx(0.3)
    assert robustness(7 * scores - 2, np.array([0, 1])) == pytest.approx(0.3)


def test_regression_error_is_in_the_targets_units():
    found = evaluate(np.array([[1.0, 10], [3, 30]]), np.array([[2.0, 10], [1, 20]]))
    assert found == {"mae": 3.25, "mae_by_target": [1.5, 5.0]}


def test_noise_inverts_its_share_of_pixels_and_no_others():
    pixels = np.asfortranarray(np.full((2000, 784), 3, np.uint8))
    some, more = invert(pixels, 16, 0.1, seed=1), invert(pixels, 16, 0.2, seed=1)
    assert np.unique(some).tolist() == [3, 13]
    assert np.mean(some == 13) == pytest.approx(0.1, abs=0.002)
    assert (more[some == 13] == 13).all()
    assert (pixels == 3).all()


def test_the_sweep_follows_a_model_whose_accuracy_is_known():
    """It reads one pixel, so it is wrong exactly when that pixel is inverted."""
    labels = np.arange(20_000) % 2
    pixels = (255 * labels[:, None]).astype(np.uint8)
    steps = sweep(lambda x: x - 127.5, pixels, labels, 255, chances=(0, 0.25, 1))
    assert [step["accuracy"] for step in steps] == pytest.approx([100, 75, 0], abs=1)
    assert [step["robustness"] for step in steps] == pytest.approx([0.5, 0.25, -0.5], abs=0.01)
