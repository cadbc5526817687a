import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwflow.basics.statistics import paired_difference
from hwflow.selection.moves import choose_move, published_move
from hwflow.selection.thermodynamics import in_equilibrium, inverse_temperatures, spectral_radius

SCHEMES = ["hot-to-cold", "cold-to-hot", "middle-to-outer"]
layers = st.lists(st.tuples(st.integers(3, 500), st.floats(0.1, 20)), min_size=3, max_size=9)


@pytest.fixture(scope="module")
def published(reference_data):
    with (reference_data / "published_curves.csv").open() as file:
        return list(csv.DictReader(file))


def betas(row):
    return [float(row["beta1"]), float(row["beta2"])]


def mnist_step(published, step):
    return [row for row in published if row["study"] == "mnist_hot2cold" and int(row["k"]) == step]


def test_the_papers_first_network():
    beta = inverse_temperatures([64] * 3, [0.5737370, 0.5621248])
    assert beta == pytest.approx([7.4215, 7.3460], abs=5e-5)
    assert spectral_radius([64] * 3, beta) == pytest.approx(51.4059, abs=5e-5)


def test_rho_equals_every_published_hot_to_cold_value(published):
    rows = [row for row in published if row["study"].endswith("hot2cold")]
    ours = [spectral_radius([int(row[f"n{p}"]) for p in "123"], betas(row)) for row in rows]
    assert len(rows) == 379
    assert ours == pytest.approx([float(row["rho"]) for row in rows], abs=1e-9, rel=0)


def test_published_steps_0_to_13_are_in_equilibrium(published):
    steps = [k for k in range(31) if in_equilibrium([*map(betas, mnist_step(published, k))])]
    assert steps == list(range(14))


def test_the_published_gain_in_rob_is_within_noise(published):
    start, best = ([float(row["rob"]) for row in mnist_step(published, k)] for k in (0, 8))
    gain = paired_difference(best, start)
    assert gain.within_noise
    assert gain.p == pytest.approx(0.26, abs=0.005)


@given(layers)
def test_rho_is_the_top_eigenvalue_of_the_matrix_as_defined(layers):
    hidden, beta = zip(*layers, strict=True)
    matrix = np.zeros((len(hidden), len(hidden)))
    for p in range(len(hidden) - 1):
        matrix[p, p + 1] = 2 * beta[p] ** 2 * hidden[p + 1] / sum(hidden)
        matrix[p + 1, p] = 2 * beta[p] ** 2 * hidden[p] / sum(hidden)
    assert spectral_radius(hidden, beta[:-1]) == pytest.approx(np.linalg.eigvals(matrix).real.max())


def test_equilibrium_needs_every_two_bands_to_overlap():
    assert in_equilibrium([[1, 2], [3, 4]])
    assert in_equilibrium([[1, 3], [3, 5]])  # they touch
    assert not in_equilibrium([[1, 3.1], [3, 5.1]])  # a sample sd would pass this
    assert not in_equilibrium([[1, 2.5, 4], [3, 4.5, 6]])  # only neighbours overlap


@pytest.mark.parametrize(
    ("scheme", "widths"), [*zip(SCHEMES, [(72, 72, 48), (48, 72, 72), (72, 48, 72)], strict=True)]
)
def test_moves_give_the_published_widths(scheme, widths):
    assert published_move(scheme, 3).apply([64] * 3, 8) == widths
    assert choose_move(scheme, [7.42, 7.35]).apply([64] * 3, 8) == widths


def test_neurons_leave_the_hottest_layer_for_the_coldest_pair():
    assert choose_move("hot-to-cold", [6, 7]).apply([9] * 3) == (7, 10, 10)
    assert choose_move("hot-to-cold", [6, 9, 5, 4]).apply([9] * 5) == (9, 10, 10, 9, 7)
    assert choose_move("cold-to-hot", [6, 9, 5, 4]).apply([9] * 5) == (9, 7, 9, 10, 10)


@given(layers, st.sampled_from(SCHEMES))
def test_moves_keep_the_neuron_count_and_know_their_room(layers, scheme):
    hidden, beta = zip(*layers, strict=True)
    move = choose_move(scheme, beta[:-1])
    furthest = move.apply(hidden, move.room(hidden))
    assert sum(furthest) == sum(hidden)
    assert min(furthest) >= 1 > min(move.apply(furthest))
