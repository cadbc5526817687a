import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from hwflow.hardware.spec import TargetSpec
from hwflow.selection.graft import graft
from hwflow.selection.spec import SearchSpec
from hwflow.selection.thermal import select
from hwflow.training.spec import ModelSpec, TrainSpec, resolve
from hwflow.training.stack import train_stack
from hwflow.training.state import initial_state
from hwflow_board.errors import InputError
from tests.selection.searches import classes, prices, search, stored


def shapes(section):
    return [tuple(row["hidden"]) for row in section["thermal"]["steps"]]


def column(section, step, key):
    return np.array([record[key] for record in section["candidates"] if record["step"] == step])


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    return search(tmp_path_factory.mktemp("store"), seeds=3, steps=4)


def test_there_is_one_plain_record_for_each_shape_and_seed(walked):
    assert json.loads(json.dumps(walked, allow_nan=False)) == walked
    pairs = [(tuple(record["hidden"]), record["seed"]) for record in walked["candidates"]]
    assert pairs == [(hidden, seed) for hidden in shapes(walked) for seed in range(3)]
    assert len(pairs) == 15


def test_a_record_equals_that_candidate_trained_alone(walked):
    data, record = classes(), walked["candidates"][-1]
    model = ModelSpec(hidden=record["hidden"])
    candidate, recipe = resolve(model, TrainSpec(epochs=3), data, record["seed"])
    (alone,) = train_stack(data, [candidate], recipe)
    assert record["robustness"] == alone.validation["robustness"]
    inner = alone.state.weights[1:3]
    assert record["beta"] == pytest.approx([np.sqrt(27 * weights.var() / 2) for weights in inner])


def test_the_best_rob_within_equilibrium_is_selected(walked):
    def balanced(step):
        beta = column(walked, step, "beta")
        return abs(np.diff(beta.mean(axis=0))) <= beta.std(axis=0).sum()

    eligible = list(filter(balanced, range(5)))
    best = max(eligible, key=lambda step: column(walked, step, "robustness").mean())
    assert [row["step"] for row in walked["thermal"]["steps"] if row["equilibrium"]] == eligible
    assert tuple(walked["selected"]) == shapes(walked)[best]


@pytest.mark.parametrize(("equilibrium", "winner"), [(True, 1), (False, 2)])
def test_a_better_step_outside_equilibrium_wins_only_on_request(equilibrium, winner):
    steps = [(0.1, True, None), (0.2, True, None), (0.3, False, None), (0.4, True, "too large")]
    rows = [
        {"step": step, "hidden": [], "mean": {"rho": rho}, "equilibrium": inside, "dropped": why}
        for step, (rho, inside, why) in enumerate(steps)
    ]
    assert select(rows, "rho", SearchSpec(equilibrium=equilibrium))[0]["step"] == winner


def test_it_says_when_no_step_is_in_equilibrium(tmp_path):
    section = search(tmp_path, seeds=1, steps=2, metric="accuracy")
    assert "No step is in thermal equilibrium" in section["summary"][1]
    best = max(section["candidates"], key=lambda record: record["accuracy"])
    assert section["selected"] == best["hidden"]


def test_the_comparison_is_paired_on_fresh_seeds_at_equal_weights(tmp_path):
    section = search(tmp_path, hidden=(24, 4, 4), steps=0, comparison_seeds=4)
    comparison = section["comparison"]
    assert comparison["seeds"] == [2, 3, 4, 5]
    assert "kept the starting shape" in section["summary"][-2]
    # 6-24-4-4-3 has 268 weights; widths 9 and 10 have 243 and 290.
    assert (comparison["selected"]["weights"], comparison["uniform"]["weights"]) == (268, 290)
    for metric, gain in comparison["uniform"]["gain"].items():
        test = ttest_rel(*(comparison[role]["values"][metric] for role in ("selected", "uniform")))
        assert (gain["low"], gain["high"]) == pytest.approx(test.confidence_interval())
        direction = "better" if test.statistic > 0 else "worse"
        assert gain["verdict"] == ("within noise" if test.pvalue > 0.05 else direction)
        assert gain["verdict"] in section["summary"][-1]


@pytest.mark.parametrize("direction", ["once", "each-step"])
def test_the_direction_follows_the_measured_temperatures(tmp_path, direction):
    section = search(tmp_path, hidden=(15, 15, 15), steps=7, direction=direction)
    coldest = [column(section, step, "beta").mean(axis=0).argmax() for step in range(7)]
    assert len(set(coldest)) == 2  # or the two directions would not differ
    expected = coldest if direction == "each-step" else coldest[:1] * 7
    moves = np.diff(shapes(section), axis=0).tolist()
    assert moves == [[[1, 1, -2], [-2, 1, 1]][pair] for pair in expected]


def test_a_deeper_network_walks_with_a_temperature_for_each_pair(tmp_path):
    section = search(tmp_path, hidden=(8,) * 5, steps=2)
    assert [sum(hidden) for hidden in set(shapes(section))] == [40] * 3
    assert {len(record["beta"]) for record in section["candidates"]} == {4}


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_training_cools_the_layers_on_one_fixed_scale(tmp_path, recipe):
    section = search(tmp_path, hidden=(24,) * 3, steps=0, epochs=600, recipe=recipe)
    untrained, saturated = np.sqrt(72 / 6), np.sqrt(72 / 2)  # variances of 1/3 and 1
    assert 1.02 * untrained < column(section, 0, "beta").mean() < saturated


def test_by_default_the_walk_goes_as_far_as_the_widths_allow(tmp_path):
    section = search(tmp_path, scheme="middle-to-outer", stride=3)
    assert shapes(section) == [(9, 9, 9), (12, 3, 12), (13, 1, 13)]


def test_grafted_steps_build_on_the_steps_before(tmp_path):
    keys = {"hidden": (16, 16, 16), "steps": 3, "epochs": 1, "direction": "published"}
    scratch, grafted = (search(tmp_path, graft=flag, **keys) for flag in (False, True))
    assert grafted["candidates"][:2] == scratch["candidates"][:2]
    assert column(grafted, 3, "accuracy").mean() > column(scratch, 3, "accuracy").mean() + 2


def test_grafting_cuts_whole_neurons_at_random_and_adds_fresh_ones():
    data = classes()
    start, recipe = resolve(ModelSpec(hidden=(5, 5, 5)), TrainSpec(epochs=1), data)
    trained = train_stack(data, [start], recipe)[0].state
    fresh = initial_state(data, replace(start, hidden=(6, 6, 3)), recipe)
    choices = set()
    for seed in range(5):
        state = graft(trained, fresh, np.random.default_rng(seed))
        kept = [trained.norms[2][0].tolist().index(gain) for gain in state.norms[2][0]]
        choices.add(tuple(kept))
        assert state.widths == (6, 6, 6, 3, 3)
        assert (state.weights[0][:, :5] == trained.weights[0]).all()
        assert (state.weights[0][:, 5] == fresh.weights[0][:, 5]).all()
        assert (state.weights[2][:5] == trained.weights[2][:, kept]).all()
        assert (state.weights[3] == trained.weights[3][kept]).all()
    assert len(choices) > 1


def test_steps_over_the_budget_are_neither_trained_nor_selected(tmp_path):
    # The steps have 243, 251, 257, 261 and 263 weights.
    section = search(tmp_path, direction="published", steps=4, budget={"weights": 257})
    assert shapes(section) == [(9, 9, 9), (10, 10, 7), (11, 11, 5)]
    assert [row["step"] for row in section["thermal"]["dropped"]] == [3, 4]
    assert "budget.weights is 257" in " ".join(section["summary"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"steps": 5}, "(?s)below one neuron at step 5.*search.steps to at most 4"),
        ({"steps": 5, "graft": True, "direction": "published"}, "at most 4"),
        ({"budget": {"neurons": 26}}, "raise budget.neurons"),
        ({"budget": {"lut": 10}, "target": TargetSpec()}, "LUT"),
        ({"hidden": (9, 9)}, "three or more widths"),
        ({"data": prices()}, "equal-weights"),
        ({"metric": "mae"}, "search.metric"),
    ],
)
def test_an_impossible_walk_is_refused_before_any_training(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        search(tmp_path, **keys)
    assert not stored(tmp_path)


@pytest.mark.parametrize("direction", ["once", "each-step"])
def test_a_measured_direction_that_would_empty_a_layer_is_refused(tmp_path, direction):
    with pytest.raises(InputError, match="at most 0"):
        search(tmp_path, hidden=(2, 30, 2), steps=3, direction=direction)
