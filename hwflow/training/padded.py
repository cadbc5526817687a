"""The stack on a GPU: networks of one depth, padded to common widths, in batched products."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hwflow.training.quantisers import Grid, Quantisers
from hwflow.training.recipe import NORM_EPSILON, NORM_MOMENTUM, Recipe
from hwflow.training.state import BIAS, GAIN, MEAN, VARIANCE, State


class PaddedStack(nn.Module):
    """Padded neurons are masked, so they send nothing forward and take no error back."""

    def __init__(self, quantisers: Quantisers, states: Sequence[State], recipe: Recipe) -> None:
        super().__init__()
        self.quantisers, self.recipe = quantisers, recipe
        self.widths = np.array([state.widths for state in states])
        self.neurons = int(self.widths[:, 1:].sum(axis=1).max())
        self.latent, self.affine = nn.ParameterList(), nn.ParameterList()
        self.fixed = nn.ModuleList()
        firsts = np.cumsum(self.widths, axis=1) - self.widths[:, :1]
        spreads = np.array([quantisers.noise_spreads(state.widths, recipe) for state in states])
        for layer, (inputs, outputs) in enumerate(pairwise(self.widths.max(axis=0))):
            pooled = recipe.pooled_scores and layer == len(states[0].weights) - 1
            norms = _padded([state.norms[layer] for state in states], 4, outputs)
            norms = norms[..., : 1 if pooled else None].transpose(0, 1).flatten(1)
            self.latent.append(_padded([state.weights[layer] for state in states], inputs, outputs))
            self.affine.append(norms[[GAIN, BIAS]])
            real = np.arange(outputs) < self.widths[:, layer + 1, None]
            fixed = nn.Module()
            fixed.statistics = nn.Buffer(norms[[MEAN, VARIANCE]])
            fixed.mask = nn.Buffer(torch.tensor(real))
            fixed.rows = nn.Buffer(torch.tensor((firsts[:, [layer]] + np.arange(outputs)) * real))
            fixed.spreads = nn.Buffer(torch.tensor(spreads[:, [layer]], dtype=torch.float32))
            self.fixed.append(fixed)

    def disturbed(self, levels: Tensor, keep: Tensor, noise: Tensor, frozen: bool) -> Tensor:
        """As `BrevitasMlp.disturbed`. Inside, values are (samples, members, neurons)."""
        boost = 1 / (1 - self.recipe.dropout) if self.training else 1.0
        values = levels * (self.quantisers.inputs.step * boost)
        for layer, (latent, affine, fixed) in enumerate(
            zip(self.latent, self.affine, self.fixed, strict=True)
        ):
            last = layer == len(self.latent) - 1
            weights = _quantise(latent, self.quantisers.weights)
            sums = torch.einsum("smi,mio->smo" if layer else "si,mio->smo", values, weights)
            if self.training and self.recipe.upset_noise:
                sums = sums + noise.T[:, fixed.rows] * fixed.spreads
            pooled = last and self.recipe.pooled_scores
            columns = sums.transpose(1, 2) if pooled else sums
            columns = functional.batch_norm(
                columns.reshape(-1, affine.shape[1]),
                fixed.statistics[0],
                fixed.statistics[1],
                affine[GAIN],
                affine[BIAS],
                self.training and not frozen and (pooled or not last),
                NORM_MOMENTUM,
                NORM_EPSILON,
            ).reshape(columns.shape)
            values = columns.transpose(1, 2) if pooled else columns
            if not last:
                values = _quantise(values, self.quantisers.activations) * fixed.mask
                values = values if boost == 1 else values * keep.T[:, fixed.rows] * boost
        return values.transpose(0, 1)

    def weights(self) -> list[Tensor]:
        return list(self.latent)

    def state(self, member: int) -> State:
        weights, norms = [], []
        for layer, (inputs, outputs) in enumerate(pairwise(self.widths[member])):
            weights.append(self.latent[layer][member, :inputs, :outputs])
            table = torch.cat([self.affine[layer], self.fixed[layer].statistics])
            norms.append(
                table.view(4, len(self.widths), -1)[:, member, :outputs].expand(4, outputs)
            )
        return State(
            *(tuple(each.numpy(force=True).copy() for each in part) for part in (weights, norms))
        )


def _padded(tables: Sequence[np.ndarray], rows: int, columns: int) -> Tensor:
    padded = torch.zeros(len(tables), rows, columns)
    for target, table in zip(padded, tables, strict=True):
        target[: len(table), : table.shape[1]] = torch.from_numpy(table)
    return padded


def _quantise(values: Tensor, grid: Grid) -> Tensor:
    """With Brevitas' straight-through gradient, which stops where the level is clipped."""
    if grid.bipolar:
        rounded, passes = torch.where(values >= 0, 1.0, -1.0), values.abs() <= 1
    else:
        levels = (values.detach() / grid.step).round()
        rounded = levels.clamp(-grid.top * grid.signed, grid.top) * grid.step
        passes = (levels <= grid.top) & (grid.signed | (values > 0))
    return rounded + (values - values.detach()) * passes
