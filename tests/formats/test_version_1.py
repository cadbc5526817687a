"""Files of format version 1, which every release must still read. Never regenerate them.

They are of a run on the first 100 rows of examples/pump.csv. The bundle lacks the runtime's source.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import hwflow
from hwflow.config.reader import read_config
from hwflow.network.integer import IntegerNetwork
from hwflow_board.accelerator import Accelerator
from hwflow_board.bundle import Bundle
from tests.board.software import SoftwareLink

STORED = Path(__file__).with_name("version_1")
RESULTS = json.loads((STORED / "results.json").read_text())


@pytest.mark.parametrize("source", [STORED / "config.toml", RESULTS["config"]])
def test_the_config_means_the_same(source):
    config = read_config(source)
    assert (config.data.path.name, config.data.label) == ("pump.csv", ("state",))
    assert (config.model.hidden, config.model.weight_bits, config.train.epochs) == ((8,), 4, 20)
    assert (config.budget.neurons, config.target.board, config.target.fps) == (8, "Pynq-Z2", 1e5)


def test_the_results_are_reported(tmp_path):
    page = hwflow.report(STORED, output=tmp_path / "report.html").read_text()
    assert f"Acc {RESULTS['test']['accuracy']:.2f}%" in page
    assert f"{RESULTS['synthesis']['lut']:,} LUT" in page
    assert "On the virtual board" in page


def test_the_bundle_gives_its_scores_and_labels():
    bundle = Bundle.open(STORED / "bundle")
    link = SoftwareLink(IntegerNetwork.load(STORED / "network.npz"), bundle.manifest)
    accelerator, samples = Accelerator(bundle.folder, link), bundle.samples()
    np.testing.assert_array_equal(accelerator.scores(samples.raw), samples.expected)
    right = accelerator.predict(samples.raw) == np.array(RESULTS["data"]["classes"])[samples.truth]
    assert 100 * right.mean() == pytest.approx(RESULTS["test"]["plain_accuracy"])
