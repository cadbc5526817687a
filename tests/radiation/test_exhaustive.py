from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwflow.basics.digest import digest
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation import exhaustive
from hwflow.radiation.exhaustive import run_campaign, total_flip_rate
from hwflow.radiation.stored import pad_codes, respond, store_network, upset_network
from hwflow_board.encoding import ScoreDecoder
from hwflow_board.metrics import accuracy, predictions
from tests.designs import fold
from tests.networks import random_codes, random_network
from tests.radiation.brute_force import Memories


@st.composite
def cases(draw):
    """A small network with an awkward decoder, and a design that pads it."""
    kind = draw(st.sampled_from(["dsp", "lut"]))
    widths = draw(st.lists(st.integers(1, 5), min_size=2, max_size=5))
    most = 4 if kind == "dsp" else 2
    bits = [draw(st.integers(1, top)) for top in (8, most, min(most, 3))]
    seed = draw(st.integers(0, 999))
    network = random_network(widths, *bits, seed=seed)
    layers = network.layers[: -1 if len(widths) > 2 and draw(st.booleans()) else None]
    rng, outputs = np.random.default_rng(seed), layers[-1].weights.shape[1]
    decoder = ScoreDecoder(
        rng.integers(-3, 3, outputs) / 2, rng.choice([1, 1, -1, 0.3], outputs), np.zeros(outputs)
    )
    network = IntegerNetwork(network.quantiser, layers, decoder)
    foldings = [(draw(st.integers(1, 3)), draw(st.integers(1, 2))) for _ in layers]
    board = draw(st.sampled_from(["Pynq-Z2", "KV260"]))
    return network, fold(network.shape, foldings, board=board, kind=kind), rng


def assert_equals_brute_force(network, design, codes, truth, judge):
    campaign = run_campaign(network, design, codes, truth, tolerance=0.1)
    memories, before = Memories(network, design), network.scores(codes)
    for layer, memory, *place in memories.bits():
        memories.flip(layer, memory, *place)
        after = network.decoder.decode(memories.outputs(codes))
        memories.flip(layer, memory, *place)
        damage, place = getattr(campaign, memory)[layer], tuple(place)
        changed, metric_change = judge(before, after)
        assert damage.changed[place] == changed, (layer, memory, place)
        assert abs(damage.metric_change[place] - metric_change) < 1e-9
        assert damage.live[place] or np.array_equal(before, after)
    return campaign


def class_judge(labels):
    def judge(before, after):
        changed = np.count_nonzero(predictions(before) != predictions(after))
        return changed, accuracy(after, labels) - accuracy(before, labels)

    return judge


@settings(max_examples=40)
@given(cases())
def test_every_bit_of_a_classifier_equals_brute_force(case):
    network, design, rng = case
    labels = rng.integers(max(2, network.shape.widths[-1]), size=40)
    codes = random_codes(network, 40)
    assert_equals_brute_force(network, design, codes, labels, class_judge(labels))


@settings(max_examples=10)
@given(cases())
def test_every_bit_of_a_regression_equals_brute_force(case):
    network, design, rng = case
    targets = rng.normal(0, 5, (30, network.shape.widths[-1]))

    def judge(before, after):
        changed = (np.abs(after - before) > 0.1 * np.ptp(targets, axis=0)).any(axis=1).sum()
        return changed, np.abs(after - targets).mean() - np.abs(before - targets).mean()

    assert_equals_brute_force(network, design, random_codes(network, 30), targets, judge)


@pytest.mark.parametrize(
    ("kind", "widths", "bits"),
    [
        ("dsp", [9, 7, 19, 11, 4], (8, 4, 4)),
        ("dsp", [5, 3, 9, 3], (3, 3, 8)),
        ("dsp", [4, 3, 300, 3], (8, 8, 8)),  # too wide for float32
        ("lut", [9, 7, 19, 11, 4], (2, 2, 2)),
        ("lut", [9, 7, 19, 11, 4], (1, 1, 1)),
    ],
)
def test_the_shortcut_for_wide_layers_changes_nothing(monkeypatch, kind, widths, bits):
    network = random_network(widths, *bits)
    design = fold(network.shape, [(2, 3)] * (len(widths) - 1), kind=kind)
    case = network, design, random_codes(network, 200), np.arange(200) % widths[-1]
    plain = run_campaign(*case)
    monkeypatch.setattr(exhaustive, "_SPARSE_WEIGHTS", 0)
    assert digest(run_campaign(*case)) == digest(plain)
    assert plain.weights[0].changed.any()


def test_seven_bit_activations_in_several_blocks_equal_brute_force(monkeypatch):
    monkeypatch.setattr(exhaustive, "_BLOCK_SAMPLES", 16)
    network = random_network([3, 1, 1, 3], 3, 3, 7, seed=3)
    design, labels = fold(network.shape, [(1, 1), (1, 1), (3, 1)]), np.arange(40) % 3
    codes = random_codes(network, 40)
    campaign = assert_equals_brute_force(network, design, codes, labels, class_judge(labels))
    assert campaign.thresholds[0].changed.any()


def test_sums_too_wide_for_float32_equal_brute_force():
    network = random_network([260, 1, 2], 8, 8, 2, seed=1)
    design, labels = fold(network.shape, [(1, 1), (2, 1)]), np.arange(20) % 2
    assert design.layers[0].accumulator_bits > 24
    codes = random_codes(network, 20)
    campaign = assert_equals_brute_force(network, design, codes, labels, class_judge(labels))
    assert campaign.weights[0].changed.any()


def test_a_false_level_can_overflow_the_next_sum():
    network = random_network([2, 10, 2], 2, 3, 1)
    first, last = network.layers
    always = replace(first, thresholds=np.full_like(first.thresholds, -18))
    weights = np.array([[3, 0]] * 10, np.int16)
    network = replace(network, layers=(always, replace(last, weights=weights)))
    design, labels = fold(network.shape, [(1, 1), (1, 1)]), np.zeros(30, int)
    codes = random_codes(network, 30)
    campaign = assert_equals_brute_force(network, design, codes, labels, class_judge(labels))
    assert campaign.thresholds[0].changed.any()


@settings(max_examples=40)
@given(cases(), st.floats(0, 0.5))
def test_many_upsets_at_once_equal_brute_force(case, share):
    network, design, rng = case
    memories, layers = Memories(network, design), store_network(network, design)
    bits = memories.bits_by_address()
    addresses = np.flatnonzero(rng.random(len(bits)) < share)
    for address in addresses:
        memories.flip(*bits[address])
    codes = random_codes(network, 50)
    outputs = respond(upset_network(layers, addresses), pad_codes(layers, codes))
    np.testing.assert_array_equal(outputs[:, : network.shape.widths[-1]], memories.outputs(codes))


def test_padding_is_counted_apart():
    network = random_network([7, 5, 3], 2, 2, 2)
    codes, labels = random_codes(network, 60), np.arange(60) % 3
    plain = run_campaign(network, fold(network.shape, [(1, 1), (1, 1)]), codes, labels)
    padded = run_campaign(network, fold(network.shape, [(1, 4), (1, 4)]), codes, labels)
    assert padded.weights[0].live.shape == (8, 8, 2)
    assert padded.bits == plain.bits == 2 * (7 * 5 + 5 * 3) + 5 * 3 * 6
    assert padded.total_flip_rate == plain.total_flip_rate > 0
    design = fold(network.shape, [(1, 1), (1, 1)])
    assert total_flip_rate(network, design, codes) == pytest.approx(plain.total_flip_rate)
