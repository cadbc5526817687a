import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hwflow.basics.digest import digest
from hwflow.training import kernels, stack
from hwflow.training.integer import integer_network
from hwflow.training.recipe import PAPER, default_recipe
from hwflow.training.spec import Candidate
from hwflow.training.stack import train_stack
from hwflow.training.state import State
from hwflow_board.metrics import evaluate
from tests.training import problems

DATA = problems.images(noise=0.1)
RECIPE = replace(default_recipe(DATA), epochs=6)
ONE = Candidate((12, 7), 2, 2, 2, seed=1)
CROWD = [
    Candidate((30, 30, 30), 2, 8, 4, seed=1),
    ONE,
    Candidate((5,), 1, 1, 1, seed=1),
    replace(ONE, seed=2),
    Candidate((), 2, 2, 2, seed=1),
]


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    monkeypatch.setattr(stack, "_has_gpu", lambda: False)


@pytest.mark.parametrize(
    "recipe", [replace(RECIPE, upset_noise=0.2, shift=0.5), replace(PAPER, epochs=4)]
)
def test_neither_neighbours_nor_threads_change_a_bit(recipe):
    [alone] = train_stack(DATA, [ONE], recipe, threads=1)
    for threads in (1, 3):
        crowd = train_stack(DATA, CROWD, recipe, threads=threads)
        assert [outcome.candidate for outcome in crowd] == CROWD
        assert digest(crowd[1]) == digest(alone)
        assert digest(crowd[3].state) != digest(alone.state)


def test_scoring_does_not_disturb_training():
    [often], [once] = (train_stack(DATA, [ONE], RECIPE, curve_points=n) for n in (50, 1))
    assert [point["epoch"] for point in often.curve] == [1, 2, 3, 4, 5, 6]
    assert once.curve == often.curve[-1:]
    assert digest(once.state) == digest(often.state)


def test_each_candidate_stops_by_itself_and_progress_still_ends():
    seen = []
    full = train_stack(DATA, CROWD, RECIPE)
    stopped = train_stack(
        DATA,
        CROWD,
        RECIPE,
        stop=lambda training, validation: validation["accuracy"] > 90,
        progress=lambda done, total, note: seen.append((done, total)),
    )
    for short, long in zip(stopped, full, strict=True):
        passing = [point["epoch"] for point in long.curve if point["validation"]["accuracy"] > 90]
        assert short.curve == long.curve[: min(passing, default=6)]
    assert len({outcome.epochs for outcome in stopped}) > 1
    assert seen == sorted(seen)
    assert seen[-1] == (30, 30)


def test_an_interruption_ends_every_thread():
    calls = []

    def interrupt_once(done, total, note):
        calls.append(done)
        if len(calls) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_stack(DATA, CROWD, replace(RECIPE, epochs=5_000), threads=3, progress=interrupt_once)
    assert len(calls) < 2_000


def test_training_goes_on_from_a_stored_state(tmp_path):
    candidate = replace(ONE, weight_bits=1)
    [first] = train_stack(DATA, [candidate], RECIPE)
    first.state.save(tmp_path / "state.npz")
    state = State.load(tmp_path / "state.npz")
    brief = replace(RECIPE, epochs=1, sign_rate=0.0)
    resumed, fresh = train_stack(DATA, [candidate] * 2, brief, initial=[state, None])
    assert state.muted
    assert digest(state) == digest(first.state)
    assert digest(resumed.state.weights) == digest(state.weights)
    assert resumed.validation["accuracy"] > fresh.validation["accuracy"] + 20


@pytest.mark.parametrize("recipe", [replace(RECIPE, weight_rate=1.0), replace(PAPER, epochs=60)])
def test_latent_weights_keep_the_range_that_temperatures_need(recipe):
    [outcome] = train_stack(DATA, [ONE], recipe)
    assert max(np.abs(weights).max() for weights in outcome.state.weights) == 1
    assert outcome.variances[1] == pytest.approx(np.var(outcome.state.weights[1]))


@pytest.mark.parametrize("bits", [(1, 1, 1), (2, 2, 2), (8, 1, 3), (3, 8, 1), (8, 8, 8)])
@pytest.mark.parametrize("data", [DATA, problems.prices()], ids=["classes", "regression"])
def test_the_integer_network_scores_as_the_stack_did(data, bits):
    candidate = Candidate((9, 6), *bits, seed=0)
    recipe = replace(default_recipe(data), epochs=4, norm_rate=0.3)  # turns some gains negative
    [outcome] = train_stack(data, [candidate], recipe)
    network = integer_network(data, candidate, outcome.state)
    assert network.shape == candidate.shape(data)
    for name, value in evaluate(network.scores(data.validation.x), data.validation.y).items():
        assert value == pytest.approx(outcome.validation[name], rel=1e-3)


@pytest.mark.parametrize("batch", [1, 2, 7])
def test_paired_samples_are_exact_up_to_the_limit(batch):
    features = kernels.PAIRED_SUM_LIMIT
    rng = np.random.default_rng(0)
    weights, inputs = (rng.choice(np.float32([-1, 1]), (n, features)) for n in (4, batch))
    weights[0], weights[1], inputs[0], inputs[-1] = 1, -1, 1, 1
    paired = weights @ kernels.pair_samples(inputs[None])[0].T
    sums = np.empty((4, batch), np.float32)
    kernels._unpair.py_func(paired, sums)
    assert np.array_equal(sums, weights.astype(int) @ inputs.astype(int).T)


def test_the_gpu_path_trains_as_well_on_pytorchs_cpu_device(monkeypatch):
    candidates = [ONE, replace(ONE, hidden=(16, 9)), replace(ONE, hidden=(16,))]
    fused = train_stack(DATA, candidates, RECIPE)
    monkeypatch.setattr(stack, "_has_gpu", lambda: True)
    monkeypatch.setattr(stack, "_GPU", "cpu")
    for batched, expected in zip(train_stack(DATA, candidates, RECIPE), fused, strict=True):
        assert batched.state.widths == expected.state.widths
        assert batched.curve[0]["loss"] == pytest.approx(expected.curve[0]["loss"], rel=0.05)
        assert batched.validation["accuracy"] > 85


def print_results():
    """Of every branch of the kernels, after enough steps for a rounding difference to show."""
    candidates = [
        Candidate((9, 7), bits, bits, bits, seed=0, loss=loss)
        for bits in (1, 2, 8)
        for loss in (None, "squared")
    ]
    outcomes = train_stack(DATA, candidates, replace(RECIPE, upset_noise=0.2))
    outcomes += train_stack(DATA, candidates[:1], replace(PAPER, epochs=4))
    prices = problems.prices()
    outcomes += train_stack(prices, candidates[4:5], replace(default_recipe(prices), epochs=4))
    print(digest([outcome.state for outcome in outcomes]))


def test_the_first_run_after_an_install_gives_the_same_bits_as_later_ones(tmp_path, pytestconfig):
    program = "from tests.training.test_stack import print_results; print_results()"
    root = pytestconfig.rootpath
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (
        subprocess.check_output([sys.executable, "-c", program], env=empty_cache, cwd=root)
        for _ in range(2)
    )
    assert any(tmp_path.iterdir())
    assert compiled == loaded != b""
