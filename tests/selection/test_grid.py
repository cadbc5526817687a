import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import mean_absolute_error

from hwflow.data.dataset import Split
from hwflow_board.errors import InputError
from tests.selection.searches import classes, prices, search, stored

GRID = {"method": "equal-weights", "widths": (32, 1, 12), "depths": (2, 1, 4), "epochs": 30}


@pytest.fixture(scope="module")
def section(tmp_path_factory):
    return search(tmp_path_factory.mktemp("store"), max_bias=12, max_variance=15, **GRID)


def test_each_deeper_network_is_the_widest_with_no_more_weights(section):
    def freedom(width, depth):
        return 7 * width + (depth - 1) * (width + 1) * width + 3 * (width + 1)

    assert len(section["grid"]["cells"]) == 9
    for cell in section["grid"]["cells"]:
        fitting = [
            u for u in range(1, 33) if freedom(u, cell["depth"]) <= freedom(cell["width"], 1)
        ]
        assert cell["hidden"] == fitting[-1:] * cell["depth"]
        if fitting:
            assert cell["degrees_of_freedom"] == freedom(fitting[-1], cell["depth"])
        else:
            assert (cell["verdict"], "too few" in cell["reason"]) == ("not trained", True)


def test_the_shallowest_then_narrowest_that_passes_on_every_seed_is_selected(section):
    shapes = {tuple(record["hidden"]) for record in section["candidates"]}
    failed = {
        tuple(record["hidden"])
        for record in section["candidates"]
        if record["bias"] > 12 or 100 - record["accuracy"] > 15
    }
    assert (1,) in failed
    assert len(shapes - failed) > 1
    assert tuple(section["selected"]) == min(shapes - failed, key=lambda shape: (len(shape), shape))
    cells = section["grid"]["cells"]
    assert {tuple(cell["hidden"]) for cell in cells if cell["verdict"] == "dropped"} == failed
    assert cells[0]["reason"] == (
        "Bias is above 12% on 2 of 2 seeds. Variance is above 15% on 2 of 2 seeds."
    )


def test_training_stops_when_both_thresholds_are_first_met(section):
    for record in section["candidates"]:
        met = (np.array(record["bias_curve"]) <= 12) & (np.array(record["variance_curve"]) <= 15)
        assert not met[:-1].any()
        assert met[-1] == record["passed"]
        assert record["passed"] or record["epochs"] == 30
    assert min(record["epochs"] for record in section["candidates"]) < 30


def test_the_evidence_names_the_data_and_seeds(section):
    assert json.loads(json.dumps(section, allow_nan=False)) == section
    assert section["evidence"]["data_sha256"] == classes().digest != classes(seed=1).digest
    assert section["evidence"]["seeds"] == [0, 1]
    assert "of 3 fresh seeds" in section["summary"][1]


def test_regression_errors_are_in_the_targets_units(tmp_path):
    data = prices()
    keys = GRID | {"widths": (2, 32), "depths": (1,), "epochs": 100}
    section = search(tmp_path, data, hidden=(1,), max_variance=20, **keys)
    guess = DummyRegressor(strategy="median").fit(data.train.x, data.train.y)
    tenth = mean_absolute_error(data.train.y, guess.predict(data.train.x)) / 10
    assert section["grid"]["max_bias"] == pytest.approx(tenth)
    assert section["selected"] == [32]
    assert all(record["variance"] == record["mae"] > 1 for record in section["candidates"])
    gain = section["comparison"]["start"]["gain"]["mae"]
    assert (gain["high"] < 0, gain["verdict"]) == (True, "better")


def test_networks_over_the_budget_are_listed_but_not_trained(tmp_path):
    keys = GRID | {"max_bias": 90, "max_variance": 90, "hidden": ()}
    section = search(tmp_path, budget={"neurons": 12}, **keys)
    assert max(sum(record["hidden"]) for record in section["candidates"]) == 12
    assert "budget.neurons is 12" in section["grid"]["cells"][2]["reason"]


def test_no_survivor_that_underfits_asks_for_larger_networks(tmp_path):
    with pytest.raises(
        InputError, match=r"(?s)The closest, with hidden widths 1,.*raise search.widths"
    ):
        search(tmp_path, **GRID | {"widths": (1,)})


def test_no_survivor_that_overfits_asks_for_data(tmp_path):
    data = classes()
    unrelated = replace(data, validation=Split(data.validation.x, data.validation.y[::-1].copy()))
    with pytest.raises(InputError, match="add training data"):
        search(tmp_path, unrelated, max_bias=30, max_variance=30, **GRID)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"budget": {"weights": 5}}, "(?s)budget.weights is 5.*Lower search.widths"),
        ({"metric": "robustness"}, "accuracy or plain_accuracy"),
        ({"metric": "accuracy", "data": prices()}, "search.metric to mae"),
        ({"widths": (10**9,)}, "trains at most"),
    ],
)
def test_an_impossible_grid_is_refused_before_any_training(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        search(tmp_path, **GRID | keys)
    assert not stored(tmp_path)
