import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from hwflow.radiation.accumulated import accumulate_upsets
from hwflow.radiation.exhaustive import run_campaign
from hwflow.radiation.scrubbing import plan_scrubbing, tolerated_upsets
from hwflow.radiation.spec import FaultSpec
from hwflow.radiation.stored import pad_codes, respond, store_network, upset_network
from hwflow.radiation.study import run_study
from hwflow_board.errors import InputError
from hwflow_board.metrics import accuracy, predictions, robustness
from tests.designs import fold
from tests.networks import random_codes, random_network
from tests.radiation.brute_force import Memories
from tests.reporting.pages import report_of

NETWORK = random_network([15, 8, 7, 3], seed=4)
DESIGN = fold(NETWORK.shape, [(2, 4), (2, 2), (1, 2)])
CODES = random_codes(NETWORK, 300)
LABELS = predictions(NETWORK.scores(CODES))


def study(folder, truth=LABELS, **settings):
    spec = FaultSpec(trials=5, **settings)
    images = {"pixel_peak": 3, "simulated_scores": NETWORK.scores}
    return run_study(spec, NETWORK, DESIGN, CODES, truth, folder, **images)


def test_the_section_its_csv_and_its_report_tell_one_story(tmp_path):
    section = json.loads(json.dumps(study(tmp_path, upset_rate=1e-6), allow_nan=False))
    ranking = pd.read_csv(tmp_path / "faults.csv")
    assert ranking.predictions_changed.is_monotonic_decreasing
    assert len(ranking) == section["critical_bits"] < section["bits"]
    assert ranking.predictions_changed.sum() / 300 == pytest.approx(section["total_flip_rate"])
    assert section["bits"] + section["inert_bits"] == len(list(Memories(NETWORK, DESIGN).bits()))
    for key in ("flip_rate_by_neuron", "flip_rate_by_position"):
        rates = [sum(x[name][key]) for x in section["layers"] for name in ("weights", "thresholds")]
        assert sum(rates) == pytest.approx(section["total_flip_rate"])

    worst, memories = ranking.iloc[0], Memories(NETWORK, DESIGN)
    memories.flip(worst.layer - 1, worst.memory + "s", worst.neuron, worst["index"], worst.bit)
    changed = np.count_nonzero(predictions(memories.outputs(CODES)) != LABELS)
    assert changed == worst.predictions_changed == section["worst"][0]["predictions_changed"]
    assert section["noise"][0]["accuracy"] == 100 > section["noise"][-1]["accuracy"]

    page = report_of(faults=section)
    assert "scrub every" in page
    assert "routing, logic, flip-flops" in page
    assert page.count("<img") == 4


def test_a_regression_is_judged_by_its_error(tmp_path):
    targets = NETWORK.scores(CODES) + np.random.default_rng(0).normal(size=(300, 3))
    section = study(tmp_path, targets)
    curve = section["accumulated"]["curve"]
    assert curve[-1]["mae"]["low"] > section["scrubbing"]["limit"] > curve[0]["mae"]["mean"]
    assert "interval_s" not in section["scrubbing"]
    assert "Change in MAE" in report_of(faults=section)
    with pytest.raises(InputError, match=r"Use faults\.mae_ceiling"):
        study(tmp_path, targets, accuracy_floor=90)


def test_without_labels_the_unharmed_network_is_the_truth(tmp_path):
    section = study(tmp_path, None)
    assert not section["labelled"]
    assert section["accumulated"]["curve"][0]["accuracy"]["mean"] == 100


def test_a_floor_above_the_unharmed_network_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Lower faults\.accuracy_floor"):
        study(tmp_path, np.arange(300) % 3, accuracy_floor=99)


@pytest.mark.parametrize("settings", [{"upset_rate": 0}, {"accuracy_floor": 101}, {"trials": 1}])
def test_senseless_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        FaultSpec(**settings)


def test_a_few_trials_give_the_mean_of_one_upset_and_intervals_that_cover():
    campaign = run_campaign(NETWORK, DESIGN, CODES, LABELS)
    layers = store_network(NETWORK, DESIGN)
    bits, codes = sum(layer.bits for layer in layers), pad_codes(layers, CODES)

    def mean_accuracy(histories):
        outputs = (respond(upset_network(layers, np.array(x)), codes) for x in histories)
        return np.mean([accuracy(scores, LABELS) for scores in outputs])

    rng = np.random.default_rng(99)
    after_one = mean_accuracy([address] for address in range(bits))
    after_eight = mean_accuracy(rng.choice(bits, 8, replace=False) for _ in range(1000))
    covered = 0
    for seed in range(10):
        none, one, eight = accumulate_upsets(
            NETWORK, DESIGN, CODES, LABELS, campaign, trials=20, seed=seed, counts=[0, 1, 8]
        )
        assert one["accuracy"]["mean"] == pytest.approx(after_one, abs=1)
        assert eight["accuracy"]["high"] < after_one
        covered += eight["accuracy"]["low"] < after_eight < eight["accuracy"]["high"]
    assert covered >= 8
    assert none["robustness"]["mean"] == pytest.approx(robustness(NETWORK.scores(CODES), LABELS))


def test_favouring_harmful_bits_does_not_bias_the_mean():
    design = fold(NETWORK.shape, [(2, 4), (2, 2), (1, 2)], kind="lut")
    campaign = run_campaign(NETWORK, design, CODES, LABELS)
    layers = store_network(NETWORK, design)
    codes, harm = pad_codes(layers, CODES), np.abs(campaign.metric_change_by_address())
    struck = (upset_network(layers, np.array([address])) for address in range(len(harm)))
    each = np.array([robustness(respond(network, codes), LABELS) for network in struck])
    [one] = accumulate_upsets(NETWORK, design, CODES, LABELS, campaign, trials=1000, counts=[1])
    unweighted = np.average(each, weights=harm + harm.mean())
    assert unweighted < one["robustness"]["low"] < each.mean() < one["robustness"]["high"]


def test_scrubbing_on_a_straight_line_is_worked_out_on_paper():
    # A loss of 0.1 points an upset allows 20 in 2 points; 1,000 bits at 0.01 see 10 a day.
    curve = [{"upsets": n, "accuracy": {"low": 97 - n / 10}} for n in (0, 1, 8, 64, 512)]
    plan = plan_scrubbing(curve, 95, stored_bits=1000, upset_rate=0.01)
    assert plan["tolerated_upsets"] == pytest.approx(20)
    assert plan["interval_s"] == pytest.approx(2 * 86_400)
    assert not plan_scrubbing(curve, 5, 1000, None)["limit_reached"]


def test_upsets_arrive_at_random():
    # With a headroom of 1 before the first upset and -1 after it, P(none) must be a half.
    assert tolerated_upsets([0, 1, 64], [1, -1, -1]) == pytest.approx(np.log(2))
