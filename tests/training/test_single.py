from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hwflow.basics.digest import digest
from hwflow.network.qonnx.reader import read_model
from hwflow.training import single
from hwflow.training.brevitas_api import QuantIdentity, QuantLinear
from hwflow.training.export import export_module, module_scores
from hwflow.training.integer import integer_network
from hwflow.training.recipe import PAPER, default_recipe
from hwflow.training.single import train_model
from hwflow.training.spec import Candidate
from hwflow_board.errors import InputError
from hwflow_board.metrics import evaluate
from tests.training import problems

IMAGES, CLEAN, PRICES = problems.images(noise=0.1), problems.images(), problems.prices()
SHORT = replace(default_recipe(IMAGES), epochs=4)


@pytest.mark.parametrize(
    ("data", "hidden", "bits", "recipe"),
    [
        *((IMAGES, (12, 9), (bits, bits, bits), SHORT) for bits in range(1, 9)),
        (IMAGES, (12, 9), (1, 1, 1), replace(PAPER, epochs=4)),
        *((CLEAN, (12,), (bits, 2, 2), SHORT) for bits in (1, 2, 8)),
        (IMAGES, (12, 1, 9), (8, 1, 2), SHORT),
        (IMAGES, (), (1, 4, 4), SHORT),
        (PRICES, (12, 9), (8, 6, 6), replace(default_recipe(PRICES), epochs=4)),
    ],
)
def test_brevitas_its_export_and_the_integer_network_agree(data, hidden, bits, recipe, tmp_path):
    candidate = Candidate(hidden, *bits, seed=0, root_input=data is CLEAN)
    features = data.validation.x
    model = train_model(data, candidate, recipe)
    model.export(tmp_path / "model.onnx")
    read, scores = read_model(tmp_path / "model.onnx"), model.scores(features)
    assert read.network.shape == candidate.shape(data)
    for other in (
        read.reference_scores(features),
        read.network.scores(features),
        integer_network(data, candidate, model.outcome.state).scores(features),
    ):
        # At 8 bits, float rounding tips a rare sum over a threshold.
        assert np.mean(np.abs(other - scores) <= 1e-3 * scores.std(axis=0)) > 0.95
    metric = "mae" if data.is_regression else "robustness"
    reported = model.history[-1]["validation"][metric]
    assert evaluate(scores, data.validation.y)[metric] == pytest.approx(
        reported, abs=5e-3, rel=1e-3
    )


def test_the_seed_alone_decides_the_file(tmp_path):
    files = []
    for seed in (0, 0, 1):
        torch.manual_seed(len(files))
        train_model(IMAGES, Candidate((8,), 2, 2, 2, seed), SHORT).export(tmp_path / "model.onnx")
        files.append((tmp_path / "model.onnx").read_bytes())
    assert files[0] == files[1] != files[2]


def test_a_regression_learns_each_target_in_its_own_units():
    recipe = replace(default_recipe(PRICES), epochs=25)
    model = train_model(PRICES, Candidate((24, 24), 8, 6, 6, seed=0), recipe)
    errors = np.abs(model.scores(PRICES.validation.x) - PRICES.validation.y).mean(axis=0)
    assert np.all(errors < 0.15 * PRICES.validation.y.std(axis=0))


def test_brevitas_finishes_what_the_kernels_began(monkeypatch):
    monkeypatch.setattr(single, "_FEWEST_BREVITAS_STEPS", 18)
    monkeypatch.setattr(single, "_STEPS_WORTH_COMPILING", 18)
    candidate, recipe, seen = Candidate((12,), 1, 1, 1, seed=0), replace(SHORT, epochs=8), []
    relayed = train_model(IMAGES, candidate, recipe, lambda *step: seen.append(step[:2]))
    whole = train_model(IMAGES, candidate, replace(recipe, brevitas_only=True))
    assert (relayed.brevitas_steps, whole.brevitas_steps) == (18, 72)
    assert seen == [(epoch, 8) for epoch in range(1, 9)]
    assert relayed.history[-1]["loss"] == pytest.approx(whole.history[-1]["loss"], rel=0.3)
    assert relayed.history[-2]["loss"] < 0.5 * relayed.history[0]["loss"]


class TestOwnModules:
    @pytest.fixture
    def module(self):
        torch.manual_seed(0)
        layers = QuantIdentity(), QuantLinear(5, 3, bias=False), torch.nn.BatchNorm1d(3)
        module = torch.nn.Sequential(*layers, QuantIdentity(return_quant_tensor=True))
        module(torch.randn(64, 5))
        return module

    def test_one_is_exported_and_left_as_it_was(self, module, tmp_path):
        features = np.random.default_rng(0).normal(size=(20, 5)).astype(np.float32)
        before = digest([each.numpy() for each in module.state_dict().values()])
        export_module(module, 5, tmp_path / "model.onnx")
        exported = read_model(tmp_path / "model.onnx").reference_scores(features)
        assert_allclose(exported, module_scores(module, features), atol=1e-5)
        assert module.training
        assert digest([each.numpy() for each in module.state_dict().values()]) == before

    def test_a_wrong_width_is_named(self, module, tmp_path):
        with pytest.raises(InputError, match="rows of 4 features"):
            export_module(module, 4, tmp_path / "model.onnx")

    def test_other_objects_are_refused(self, tmp_path):
        with pytest.raises(InputError, match="is a dict, not a PyTorch module"):
            export_module({}, 4, tmp_path / "model.onnx")
