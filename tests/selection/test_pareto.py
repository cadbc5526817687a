import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwflow.basics.budget import Budget
from hwflow.basics.shape import NetworkShape
from hwflow.hardware.estimate import estimate_design
from hwflow.hardware.optimiser import plan_design
from hwflow.hardware.spec import TargetSpec
from hwflow.selection.pareto.choice import choose_point, selected_candidate
from hwflow.selection.pareto.proposals import Choices
from hwflow.training.spec import Candidate
from hwflow_board.errors import InputError
from tests.reporting.pages import report_of
from tests.selection.searches import findings, prices, search, stored

SMALL = {"method": "pareto", "candidates": 8, "finalists": 4, "epochs": 16, "hidden": (6, 6, 6)}
SMALL |= {"widths": (4, 12), "depths": (1, 2), "max_bias": 60, "max_variance": 60}
QUICK = SMALL | {"objectives": ("lut",)}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def section(store):
    return search(store, **SMALL | {"depths": (1, 2, 3)})


def front(section):
    return [row for row in section["pareto"]["networks"] if row["point"] is not None]


def test_the_front_is_the_networks_that_no_other_beats(section):
    def losses(row):
        costs = [row[key] for key in ("lut", "dsp", "bram18", "latency_cycles", "damage")]
        return [-row["accuracy"], -row["robustness"], *costs]

    def beats(one, other):
        return one != other and all(a <= b for a, b in zip(one, other, strict=True))

    rows = section["pareto"]["networks"]
    unbeaten = [row for row in rows if not any(beats(losses(o), losses(row)) for o in rows)]
    assert front(section) == unbeaten
    assert [row["point"] for row in unbeaten] == list(range(len(unbeaten)))
    assert json.loads(json.dumps(section, allow_nan=False)) == section


def test_the_winner_is_the_most_accurate_and_has_every_seed(section):
    best = max(section["pareto"]["networks"], key=lambda row: row["accuracy"])
    assert (section["selected"], section["selected_bits"]) == (best["hidden"], best["bits"])
    runs = [
        record["accuracy"]
        for record in section["candidates"]
        if all(record[key] == best[key] for key in ("hidden", "bits", "loss"))
        and record["epochs"] == 16
    ]
    assert len(runs) == 2
    assert best["accuracy"] == pytest.approx(np.mean(runs))


def test_weak_candidates_get_only_the_short_schedule(section):
    epochs = [record["epochs"] for record in section["candidates"]]
    assert set(epochs) == {2, 16}
    assert (
        epochs.count(2)
        == section["pareto"]["screened"]
        > 2 * len(section["pareto"]["networks"]) - 1
    )
    assert len({tuple(record["bits"].values()) for record in section["candidates"]}) > 1


def test_the_squared_loss_is_tried_for_robustness_alone(section, tmp_path):
    assert {record["loss"] for record in section["candidates"]} == {None, "squared"}
    assert {record["loss"] for record in search(tmp_path, **QUICK)["candidates"]} == {None}


def test_the_report_shows_the_front_with_all_three_baselines(section):
    marked = {name: row for row in section["pareto"]["networks"] for name in row["baselines"]}
    assert set(marked) == {"uniform", "thermal", "equal-weights"}
    assert marked["uniform"]["hidden"] == [6, 6, 6]
    page = report_of(search=section)
    assert page.count("<img") == 1
    assert all(f"<td>{row['lut']:,}</td>" in page for row in front(section))


def test_a_repeated_search_trains_nothing(section, store):
    again = search(store, **SMALL | {"depths": (1, 2, 3)})
    assert again["trained"] == 0
    assert findings(again) == findings(section)


def test_any_point_of_the_front_can_be_chosen(section):
    last = front(section)[-1]
    chosen = choose_point(section, last["point"])
    assert last["point"] > 0
    built = selected_candidate(chosen, Candidate((), 0, 0, 0, seed=5, loss="cross-entropy"))
    assert built == Candidate(tuple(last["hidden"]), **last["bits"], seed=5, loss=last["loss"])
    with pytest.raises(InputError, match=f"points 0 to {last['point']}"):
        choose_point(section, last["point"] + 1)
    with pytest.raises(InputError, match="has none"):
        choose_point({"thermal": {}}, 1)


def test_what_cannot_fit_is_never_screened_and_set_bits_stay(tmp_path):
    def luts(hidden, budget):
        shape = NetworkShape.mlp([6, *hidden, 3], 4, 2, 2)
        return estimate_design(plan_design(shape, target, budget)).resources.lut

    target, bits = TargetSpec(), {"input_bits": 4, "weight_bits": 2, "activation_bits": 2}
    budget = {"lut": int(0.9 * luts([9, 9], Budget())), "dsp": 0, "bram18": 0}
    section = search(tmp_path, budget=budget, bits=bits, **QUICK)
    assert section["pareto"]["refused"] > 0
    for record in section["candidates"]:
        assert record["bits"] == bits
        assert luts(record["hidden"], Budget(**budget)) <= budget["lut"]


def test_pinned_widths_leave_only_the_bits_to_choose(tmp_path):
    section = search(tmp_path, shapes=[[5, 4]], weight_bits=(1, 3), **QUICK)
    assert {tuple(row["hidden"]) for row in front(section)} == {(5, 4)}
    assert {record["bits"]["weight_bits"] for record in section["candidates"]} == {1, 3}


def test_the_fewest_neurons_that_are_accurate_enough_win_in_regression(tmp_path):
    section = search(tmp_path, prices(), metric="neurons", max_mae=60, **QUICK)
    rows = [row for row in section["pareto"]["networks"] if len(row["hidden"]) < 3]
    assert sum(section["selected"]) == min(row["neurons"] for row in rows if row["mae"] <= 60) < 18
    assert "There is no thermal baseline" in report_of(search=section)


def test_the_time_limit_ends_the_search_with_what_it_has(tmp_path, monkeypatch):
    def timed(folder, minutes):
        """By a clock on which each stored candidate takes a minute."""
        clock = SimpleNamespace(monotonic=lambda: 60 * len(stored(folder)))
        monkeypatch.setattr("hwflow.selection.sweep.time", clock)
        return search(folder, minutes=minutes, **QUICK)

    whole = timed(tmp_path / "whole", 1e9)
    cut = timed(tmp_path / "cut", 0.7 * whole["trained"])
    assert whole["pareto"]["complete"]
    assert not cut["pareto"]["complete"]
    assert cut["trained"] < whole["trained"]
    assert "time limit" in report_of(search=cut)
    assert findings(timed(tmp_path / "cut", 1e9)) == findings(whole)

    screened = timed(tmp_path / "short", 6)
    assert (screened["pareto"]["epochs"], "comparison" in screened) == (2, False)
    assert "No time was left" in report_of(search=screened)
    monkeypatch.undo()
    with pytest.raises(InputError, match=r"Raise search\.minutes"):
        search(tmp_path / "none", minutes=1e-9, **QUICK)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"budget": {"lut": 5}}, "No network that the search tried can be built"),
        ({"metric": "lut"}, "Set search.min_accuracy"),
        ({"metric": "rho"}, "cannot select by rho"),
        ({"max_mae": 1}, "Use search.min_accuracy"),
    ],
)
def test_an_impossible_search_is_refused_before_any_training(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        search(tmp_path, **QUICK | keys)
    assert not stored(tmp_path)


def test_a_floor_that_nothing_reaches_is_reported(store):
    with pytest.raises(InputError, match=r"No network reaches search\.min_accuracy"):
        search(store, min_accuracy=100, **QUICK)


@given(st.integers(4, 300), st.sets(st.integers(1, 4), min_size=1), st.integers(0, 99))
def test_proposals_stay_within_the_choices(neurons, depths, seed):
    bits = {"input_bits": (8,), "weight_bits": (1, 2), "activation_bits": (2, 4)}
    choices = Choices(Candidate((), 8, 2, 2, 0), neurons, tuple(depths), (), bits, True)
    rng = np.random.default_rng(seed)
    candidate = choices.sample(rng)
    for _ in range(10):
        for each in choices.shrinking(candidate := choices.mutate(candidate, rng)):
            assert len(each.hidden) in depths
            assert min(each.hidden) >= 1
            assert sum(each.hidden) <= neurons
            assert all(getattr(each, key) in options for key, options in bits.items())
