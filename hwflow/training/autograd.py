"""Learning by PyTorch's autograd."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hwflow.training.batches import Batches
from hwflow.training.recipe import ADAM_BETAS, ADAM_EPSILON, HUBER_WIDTH, TRUE_SCORE, Recipe
from hwflow.training.state import State


class AutogradLearner:
    """Trains a `BrevitasMlp` or a `PaddedStack`."""

    def __init__(self, model: Any, recipe: Recipe) -> None:
        self._model, self._recipe = model, recipe
        self._weights = model.weights()
        self._device = self._weights[0].device
        affine = [each for each in model.parameters() if all(each is not w for w in self._weights)]
        self._optimiser = torch.optim.AdamW(
            [
                {"params": self._weights, "weight_decay": recipe.weight_decay},
                {"params": affine, "weight_decay": 0.0},
            ],
            betas=ADAM_BETAS,
            eps=ADAM_EPSILON,
            fused=True,
        )

    def learn(self, batches: Batches, members: Sequence[int]) -> np.ndarray:
        self._model.train()
        inputs, targets = self._tensor(batches.inputs), self._tensor(batches.targets)
        shape = (self._model.neurons, inputs.shape[1])
        peak_rates = (self._recipe.weight_rate, self._recipe.norm_rate)
        total = 0
        for step, start in enumerate(batches.starts):
            keep, noise = (
                self._tensor(pool[start : start + shape[0] * shape[1]].reshape(shape))
                for pool in (batches.keep, batches.noise)
            )
            outputs = self._model.disturbed(inputs[step], keep, noise, bool(batches.frozen[step]))
            losses = _losses(self._recipe, outputs, targets[step].T)
            self._optimiser.zero_grad()
            losses.sum().backward()
            for weights in self._weights:
                weights.grad.add_(weights.data, alpha=self._recipe.weight_penalty)
            for group, peak in zip(self._optimiser.param_groups, peak_rates, strict=True):
                group["lr"] = peak * float(batches.rates[step])
            self._optimiser.step()
            for weights in self._weights:
                weights.data.clamp_(-1, 1)
            total += losses.detach()
        return torch.as_tensor(total).cpu().numpy()[members]

    def outputs(self, levels: np.ndarray, members: Sequence[int]) -> np.ndarray:
        with torch.no_grad():
            outputs = self._model.eval().disturbed(self._tensor(levels), None, None, True)
        return outputs.cpu().numpy()[members]

    def state(self, member: int) -> State:
        return self._model.state(member)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def _losses(recipe: Recipe, outputs: Tensor, targets: Tensor) -> Tensor:
    """One for each member of `outputs`, which is (members, samples, outputs)."""
    if recipe.loss == "cross-entropy":
        return -(outputs.log_softmax(2) * targets).sum(2).mean(1)
    if recipe.loss == "squared":
        return (outputs - TRUE_SCORE * targets).square().mean((1, 2))
    if recipe.loss == "hinge":
        return (1 - (2 * targets - 1) * outputs).relu().square().mean((1, 2))
    wanted = targets.expand_as(outputs)
    return functional.smooth_l1_loss(outputs, wanted, reduction="none", beta=HUBER_WIDTH).mean(
        (1, 2)
    )
