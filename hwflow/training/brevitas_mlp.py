"""The network as a Brevitas model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hwflow.data.dataset import TrainingData
from hwflow.training.batches import target_units
from hwflow.training.brevitas_api import (
    Int8WeightPerTensorFloat,
    QuantIdentity,
    QuantLinear,
    QuantReLU,
    QuantType,
    ScalingImplType,
    SignedBinaryActPerTensorConst,
    Uint8ActPerTensorFloatMaxInit,
)
from hwflow.training.quantisers import Grid, Quantisers
from hwflow.training.recipe import NORM_EPSILON, NORM_MOMENTUM, Recipe
from hwflow.training.state import State


class BrevitasMlp(nn.Module):
    """From features to scores: quantised linear layers, each with batch norm behind it."""

    def __init__(
        self, data: TrainingData, quantisers: Quantisers, state: State, recipe: Recipe
    ) -> None:
        super().__init__()
        self.peak, self.quantisers = float(data.peak), quantisers
        self.kept_share, self.pooled_scores = 1 - recipe.dropout, recipe.pooled_scores
        self.noise_spreads = quantisers.noise_spreads(state.widths, recipe).tolist()
        self.input_quantiser = _activation(QuantIdentity, quantisers.inputs)
        self.linears = nn.ModuleList(_linear(each, quantisers.weights) for each in state.weights)
        tables = [*state.norms[:-1], state.norms[-1][:, : 1 if self.pooled_scores else None]]
        self.norms = nn.ModuleList(map(_norm, tables))
        self.activations = nn.ModuleList(
            _activation(QuantReLU, quantisers.activations) for _ in state.weights[1:]
        )
        self.neurons = sum(state.widths[1:])
        self.live = nn.Buffer(torch.ones(data.features)) if state.muted else None
        if self.live is not None:
            self.live[list(state.muted)] = 0
        self.centre, self.spread = target_units(data)

    def forward(self, features: Tensor) -> Tensor:
        shares = (features if self.live is None else features * self.live) / self.peak
        shares = shares.relu().sqrt() if self.quantisers.inputs.root else shares
        values = self.input_quantiser(shares - 0.5 if self.quantisers.inputs.bipolar else shares)
        for linear, norm, activation in zip(
            self.linears, self.norms, self.activations, strict=False
        ):
            values = activation(norm(linear(values)))
        # The last norm and the targets' units, as one Mul and one Add for the host to apply.
        gain, bias, mean, variance = _table(self.norms[-1]).astype(np.float64)
        scale = gain / np.sqrt(variance + NORM_EPSILON)
        offset = (bias - mean * scale) * self.spread + self.centre
        scale, offset = (each.astype(np.float32) for each in (scale * self.spread, offset))
        return self.linears[-1](values) * torch.from_numpy(scale) + torch.from_numpy(offset)

    def disturbed(self, levels: Tensor, keep: Tensor, noise: Tensor, frozen: bool) -> Tensor:
        """The training pass. `keep` and `noise` have a row for each neuron, as in `Batches`."""
        boost = 1 / self.kept_share if self.training else 1.0
        values, start = levels * (self.quantisers.inputs.step * boost), 0
        for layer, (linear, norm) in enumerate(zip(self.linears, self.norms, strict=True)):
            own = slice(start, start := start + linear.out_features)
            values = linear(values)
            if self.training and self.noise_spreads[layer]:
                values = values + noise[own].T * self.noise_spreads[layer]
            if layer < len(self.activations):
                values = self.activations[layer](norm.train(self.training and not frozen)(values))
                values = values if boost == 1 else values * (keep[own].T * boost)
        norm.train(self.training and self.pooled_scores and not frozen)
        return norm(values.reshape(-1, norm.num_features)).reshape(1, *values.shape)

    def weights(self) -> list[Tensor]:
        return [linear.weight for linear in self.linears]

    def state(self, member: int = 0) -> State:
        weights = [linear.weight.detach().numpy().T.copy() for linear in self.linears]
        norms = [
            np.broadcast_to(_table(norm), (4, each.shape[1])).copy()
            for norm, each in zip(self.norms, weights, strict=True)
        ]
        return State(tuple(weights), tuple(norms))


def _linear(latent: np.ndarray, grid: Grid) -> QuantLinear:
    linear = QuantLinear(
        *latent.shape,
        bias=False,
        weight_quant=Int8WeightPerTensorFloat,
        weight_quant_type=QuantType.BINARY if grid.bipolar else QuantType.INT,
        weight_bit_width=grid.bits,
        weight_scaling_impl_type=ScalingImplType.CONST,
        weight_scaling_const=grid.limit,
    )
    linear.weight.data.copy_(torch.from_numpy(latent.T))
    return linear


def _activation(layer: Callable[..., Any], grid: Grid) -> nn.Module:
    if grid.bipolar:
        return QuantIdentity(act_quant=SignedBinaryActPerTensorConst)
    return layer(
        act_quant=Uint8ActPerTensorFloatMaxInit,
        bit_width=grid.bits,
        max_val=grid.limit,
        scaling_impl_type=ScalingImplType.CONST,
    )


def _norm(table: np.ndarray) -> nn.BatchNorm1d:
    norm = nn.BatchNorm1d(table.shape[1], eps=NORM_EPSILON, momentum=NORM_MOMENTUM)
    for tensor, row in zip(_rows(norm), table, strict=True):
        tensor.data.copy_(torch.from_numpy(row))
    return norm


def _rows(norm: nn.BatchNorm1d) -> list[Tensor]:
    return [norm.weight, norm.bias, norm.running_mean, norm.running_var]


def _table(norm: nn.BatchNorm1d) -> np.ndarray:
    return np.array([tensor.detach().numpy() for tensor in _rows(norm)])
