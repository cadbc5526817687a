"""A user's Brevitas module, from Python."""

import numpy as np
import pytest
import torch
from brevitas import nn as qnn

import hwflow
from hwflow_board.bundle import Bundle


def small_module(first=None):
    torch.manual_seed(0)
    module = torch.nn.Sequential(
        first or qnn.QuantIdentity(bit_width=4),
        qnn.QuantLinear(6, 8, weight_bit_width=4),
        qnn.QuantReLU(bit_width=3),
        qnn.QuantLinear(8, 3, weight_bit_width=4),
    )
    module(torch.randn(100, 6))  # sets the activations' scales
    return module.eval()


def test_the_rtl_of_a_module_without_data_gives_the_modules_scores(tmp_path):
    module = small_module()
    run = hwflow.compile({}, tmp_path, model=module, quiet=True)
    rows = torch.randn(50, 6)
    scores = hwflow.predict(run, rows.numpy(), rtl=True).scores
    np.testing.assert_allclose(scores, module(rows).detach().numpy(), atol=1e-5)


def test_a_module_without_an_input_quantiser_gets_one(tmp_path):
    config = {"model": {"input_bits": 8, "input_range": [-3, 3]}}
    run = hwflow.train(config, tmp_path, model=small_module(torch.nn.Identity()), quiet=True)
    assert run.results["network"]["layers"][0]["input_bits"] == 8


def test_a_module_that_is_exported_wrongly_is_refused(tmp_path):
    class NegatedOnExport(torch.nn.Module):
        def forward(self, scores):
            return scores * (-1.0 if torch.jit.is_tracing() else 1.0)

    module = small_module().append(NegatedOnExport())
    with pytest.raises(hwflow.CheckError, match="does not predict what the module does"):
        hwflow.train({}, tmp_path, model=module, quiet=True)


def test_a_regression_without_data_predicts_values_and_not_classes(tmp_path):
    module, rows, config = small_module(), torch.randn(5, 6), {"data": {"task": "regression"}}
    run = hwflow.compile(config, tmp_path, model=module, quiet=True)
    found = hwflow.predict(run, rows.numpy())
    np.testing.assert_allclose(found.values, module(rows).detach().numpy(), atol=1e-5)
    assert Bundle.open(tmp_path / "bundle").manifest.targets == tuple(found.columns)
    with pytest.raises(hwflow.InputError, match="true targets"):
        hwflow.faults(config, tmp_path, model=module, quiet=True)
    with pytest.raises(hwflow.InputError, match="Sigmoid"):
        hwflow.train(config, tmp_path, model=module.append(torch.nn.Sigmoid()), quiet=True)
