"""The integer network of a stacked candidate, without the detour through Brevitas and QONNX."""

import numpy as np

from hwflow.data.dataset import TrainingData
from hwflow.network.integer import IntegerNetwork, Layer
from hwflow.training.batches import target_units
from hwflow.training.quantisers import Grid, Quantisers, input_codes
from hwflow.training.recipe import NORM_EPSILON
from hwflow.training.spec import Candidate
from hwflow.training.state import State
from hwflow_board.encoding import InputQuantiser, ScoreDecoder


def integer_network(data: TrainingData, candidate: Candidate, state: State) -> IntegerNetwork:
    quantisers, layers = Quantisers.of(candidate), []
    for index, (latent, norm) in enumerate(zip(state.weights, state.norms, strict=True)):
        source = quantisers.feeding(index)
        weights = quantisers.weights.levels(latent).astype(np.int16)
        gain, bias, mean, variance = norm.astype(np.float64)
        slope = gain / np.sqrt(variance + NORM_EPSILON)
        # What batch norm gives is (sum of codes times weights + shift) * scale + offset.
        shift = -weights.sum(axis=0) / 2 * source.bipolar
        scale = slope * source.step * quantisers.weights.step * (1 + source.bipolar)
        offset = bias - mean * slope
        if index == len(candidate.hidden):
            layers.append(Layer(weights, candidate.weight_bits, None))
            break
        sign = np.where(scale < 0, -1, 1).astype(np.int16)
        sums = (_edges(quantisers.activations)[:, None] - offset) / np.maximum(abs(scale), 1e-30)
        reach = len(weights) * quantisers.weights.top * source.top
        thresholds = np.ceil(sums - shift * sign).clip(-reach, reach + 1).T.astype(np.int64)
        layers.append(Layer(weights * sign, candidate.weight_bits, thresholds))
    centre, spread = target_units(data)
    decoder = ScoreDecoder(shift, scale * spread, offset * spread + centre)
    return IntegerNetwork(_input_quantiser(quantisers.inputs, data, state), tuple(layers), decoder)


def _edges(grid: Grid) -> np.ndarray:
    return np.zeros(1) if grid.bipolar else (np.arange(grid.top) + 0.5) * grid.step


def _input_quantiser(grid: Grid, data: TrainingData, state: State) -> InputQuantiser:
    shares = (np.arange(grid.top) + 0.5) / grid.top
    edges = (data.peak * (shares**2 if grid.root else shares)).astype(np.float32)
    rounds_down = input_codes(edges, data.peak, grid) <= np.arange(grid.top)
    edges = np.where(rounds_down, np.nextafter(edges, np.inf), edges)[None]
    if state.muted:
        edges = edges.repeat(data.features, axis=0)
        edges[list(state.muted)] = np.finfo(np.float32).max
    return InputQuantiser(edges)
