"""Scores must be exact; speed and size must stay near their stored baselines."""

import json

import pytest

from hwflow_board.metrics import evaluate

# By source: the share by which a figure may stray. A real board's timing has the noise of Linux.
TOLERANCES = {"virtual_board": 0.02, "board": 0.15, "synthesis": 0.1, "implementation": 0.1}


@pytest.fixture
def compare(case, request):
    def compare(source, figures):
        stored = json.loads(case.baselines.read_text()) if case.baselines.exists() else {}
        if source in stored and not request.config.getoption("--update-baselines"):
            assert figures == pytest.approx(stored[source], rel=TOLERANCES[source]), (
                f"If this change is meant, store it in {case.baselines} with --update-baselines."
            )
            return
        case.baselines.write_text(json.dumps({**stored, source: figures}, indent=2) + "\n")
        pytest.skip(f"stored as the {source} baseline in {case.baselines}")

    return compare


def test_every_score_is_exact(case, measured):
    _, section = measured
    samples = case.bundle.samples()
    assert (section["samples"], section["mismatches"]) == (len(samples.expected), 0)
    if samples.truth is not None:
        for name, value in evaluate(samples.expected, samples.truth).items():
            assert section[name] == pytest.approx(value, rel=1e-9)


def test_the_core_is_no_faster_than_its_simulation(case, measured):
    """It would be if its clock were above the one that Vivado timed it for."""
    source, section = measured
    simulated = case.bundle.manifest.cycles_per_sample
    assert section["cycles_per_sample"] >= simulated * (1 - TOLERANCES[source])


def test_cycles_keep_to_their_baseline(measured, compare):
    source, section = measured
    figures = {"cycles_per_sample": section["cycles_per_sample"]}
    if section["simulated_time"]:  # on a board, Python's own delays swamp the latency
        figures["latency_cycles"] = round(section["latency_us"] * section["clock_mhz"])
    compare(source, figures)


def test_resources_keep_to_their_baseline(case, compare):
    counted = case.bundle.manifest.resources
    source = next((name for name in ("implementation", "synthesis") if name in counted), None)
    if source is None:
        pytest.skip("the bundle has only an estimate: run hwflow synth or hwflow bitstream")
    compare(source, counted[source])
