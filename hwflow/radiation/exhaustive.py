"""Every single upset over every sample, exactly, without running the network for each.

An upset reaches the rest of the network only through one neuron's level. So that rest is run once
for each sample and each level that any upset can give the neuron. Few of these runs change a
prediction, and only those are then charged to the bits that cause them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwflow.basics.progress import Progress, silent
from hwflow.hardware.design import Design
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation import kernels
from hwflow.radiation.judge import ClassJudge, Judge, RegressionJudge
from hwflow.radiation.stored import StoredLayer, pad_codes, respond, store_network, wrap
from hwflow.radiation.workers import cache_blocks, map_in_threads
from hwflow_board.metrics import predictions

_BLOCK_SAMPLES = 16_384  # bounds the memory
_SPARSE_WEIGHTS = 10_000  # in a smaller layer, multiplying all levels beats seeking the moved


@dataclass(frozen=True, eq=False)
class BitDamage:
    """For each bit of one memory, as (neuron, input or threshold index, bit)."""

    changed: np.ndarray  # predictions
    metric_change: np.ndarray  # of Acc in points, or of MAE
    live: np.ndarray  # False where no input could ever show the upset, as in most padding


@dataclass(frozen=True, eq=False)
class Campaign:
    samples: int
    weights: tuple[BitDamage, ...]  # for each layer
    thresholds: tuple[BitDamage, ...]

    @property
    def bits(self) -> int:
        return sum(int(memory.live.sum()) for memory in self.weights + self.thresholds)

    @property
    def total_flip_rate(self) -> float:
        """The share of predictions that an upset changes, summed over all bits."""
        return (
            sum(int(memory.changed.sum()) for memory in self.weights + self.thresholds)
            / self.samples
        )

    def metric_change_by_address(self) -> np.ndarray:
        """For every stored bit, in the order in which `upset_network` numbers them."""
        parts = []
        for weights, thresholds in zip(self.weights, self.thresholds, strict=True):
            parts += [weights.metric_change.swapaxes(0, 1), thresholds.metric_change]
        return np.concatenate(parts, axis=None)


def total_flip_rate(network: IntegerNetwork, design: Design, features: np.ndarray) -> float:
    """A classifier's damage in one number. It needs no labels."""
    return run_campaign(
        network, design, features, predictions(network.scores(features))
    ).total_flip_rate


def run_campaign(
    network: IntegerNetwork,
    design: Design,
    features: np.ndarray,
    truth: np.ndarray,
    *,
    tolerance: float = 0.01,
    progress: Progress = silent,
) -> Campaign:
    """`truth` has class indices, or rows of targets; a regression's prediction has changed once
    it moves by more than `tolerance` of its target's range."""
    layers, codes = store_network(network, design), network.quantiser.encode(features)
    scores = network.decoder.decode(network.outputs(codes))
    judge: Judge = (
        RegressionJudge.of(network.decoder, scores, truth, tolerance)
        if truth.ndim == 2
        else ClassJudge.of(network.decoder, scores, truth)
    )
    weights = [np.zeros((2, *x.weights.T.shape, x.folding.weight_bits)) for x in layers]
    thresholds = [np.zeros((2, *x.threshold_upsets.shape)) for x in layers]
    starts = range(0, len(codes), _BLOCK_SAMPLES)
    done, steps = 0, len(starts) * sum(layer.folding.outputs for layer in layers)
    for start in starts:
        inputs = pad_codes(layers, codes[start : start + _BLOCK_SAMPLES])
        for index, layer in enumerate(layers):
            site = _Site(layer, layers[index + 1 :], inputs, start, judge)
            job = site.raw_neuron if layer.is_raw else site.neuron
            for neuron, found in enumerate(map_in_threads(job, range(layer.folding.outputs))):
                weights[index][:, neuron] += found[0]
                thresholds[index][:, neuron] += found[1]
                progress(done := done + 1, steps, f"single upsets in layer {index + 1}")
            inputs = site.levels.astype(np.float32, copy=False)
    live = [_live_bits(layers, index) for index in range(len(layers))]
    return Campaign(
        len(codes),
        tuple(_damage(totals, bits[0]) for totals, bits in zip(weights, live, strict=True)),
        tuple(_damage(totals, bits[1]) for totals, bits in zip(thresholds, live, strict=True)),
    )


class _Site:
    """One layer under fire, with a block of samples. Its jobs give one neuron's two effects for
    each weight bit (2, input, bit) and each threshold bit (2, index, bit)."""

    def __init__(
        self,
        layer: StoredLayer,
        later: Sequence[StoredLayer],
        inputs: np.ndarray,
        first_sample: int,
        judge: Judge,
    ) -> None:
        self.layer, self.later, self.inputs = layer, later, inputs
        self.first_sample, self.judge = first_sample, judge
        sums = layer.accumulate(inputs)
        self.levels = layer.activate(sums)
        self.sums_by_neuron = np.ascontiguousarray(sums.T)
        self.next_sums = later[0].accumulate(self.levels) if later else self.levels
        self.next_weights = later[0].weights if later else np.eye(sums.shape[1], dtype=layer.dtype)
        self.sparse = None
        if len(later) > 1 and later[1].weights.size >= _SPARSE_WEIGHTS:
            levels, weights = later[0].activate(self.next_sums), later[1].weights
            edges = np.pad(later[0].thresholds, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
            self.sparse = levels, later[1].accumulate(levels), edges, weights
        self.top_inputs = inputs.max(axis=1)
        self.slopes, self.offsets = layer.weight_upsets

    def neuron(self, neuron: int) -> tuple[np.ndarray, np.ndarray]:
        sums, thresholds = self.sums_by_neuron[neuron], self.layer.thresholds[neuron]
        levels = self.levels[:, neuron].astype(np.intp)
        rows, targets = kernels.reachable_levels(
            sums, levels, self._reach(neuron), thresholds, self.layer.detoured
        )
        places, found = self._effects(neuron, rows, targets - levels[rows])
        # From here on, only the samples that some level harms.
        rows, row_of_place = np.unique(rows[places], return_inverse=True)
        effects = np.zeros((2, len(rows), len(thresholds) + 1))
        effects[:, row_of_place, targets[places]] = found
        return (
            self._charge_weights(neuron, rows, effects),
            self._charge_thresholds(neuron, sums[rows], levels[rows], effects),
        )

    def raw_neuron(self, neuron: int) -> tuple[np.ndarray, np.ndarray]:
        """A score has too many levels to list, but the judge is all that comes after it."""
        everyone, reach = np.arange(len(self.inputs)), self._reach(neuron)
        places, _ = self._effects(neuron, np.tile(everyone, 2), np.concatenate([reach, -reach]))
        exposed = np.unique(places % len(everyone))
        weights = np.zeros((2, *self.slopes[neuron].shape))
        for bit, (slopes, offsets) in enumerate(
            zip(self.slopes[neuron], self.offsets[neuron], strict=True)
        ):
            weights[:, bit] = self._charge_moves(
                neuron, exposed, self.inputs[exposed] * slopes + offsets
            )
        struck = self.layer.threshold_upsets[neuron]
        after = wrap(
            self.sums_by_neuron[neuron][:, None] - struck.ravel(), self.layer.folding.output_bits
        )
        limits = self._charge_moves(neuron, everyone, after - self.levels[:, neuron, None])
        return weights.transpose(0, 2, 1), limits.reshape(2, *struck.shape)

    def _reach(self, neuron: int) -> np.ndarray:
        """For each sample, no weight's upset moves the neuron's sum further."""
        slope, offset = np.abs(self.slopes[neuron]).max(), np.abs(self.offsets[neuron]).max()
        return self.top_inputs * slope + offset

    def _effects(
        self, neuron: int, rows: np.ndarray, changes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the rest of the network with the neuron's output changed, and judge it."""
        changes, weights = changes.astype(self.next_sums.dtype), self.next_weights[neuron]
        places, effects = [np.empty(0, np.intp)], [np.empty((2, 0))]
        for part in cache_blocks(len(rows), len(weights)):
            outputs = kernels.nudged_sums(self.next_sums, rows[part], changes[part], weights)
            if self.sparse:
                sums = kernels.passed_on_sums(outputs, rows[part], *self.sparse)
                outputs = respond(self.later[2:], self.later[1].activate(sums))
            elif self.later:
                outputs = respond(self.later[1:], self.later[0].activate(outputs))
            found = self.judge.effects(rows[part] + self.first_sample, outputs)
            places.append(found[0] + part.start)
            effects.append(found[1])
        return np.concatenate(places), np.concatenate(effects, axis=1)

    def _charge_weights(self, neuron: int, rows: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """A sum that moves collects the change of effect at each threshold that it crosses."""
        steps = np.diff(effects, axis=2)
        row, index = np.nonzero(steps.any(axis=0))
        gaps = self.layer.thresholds[neuron][index] - self.sums_by_neuron[neuron][rows[row]]
        crossings = np.ascontiguousarray(steps[:, row, index] * np.where(gaps > 0, 1, -1))
        totals = kernels.tally_crossings(
            self.inputs,
            rows[row],
            gaps.astype(np.float32),
            crossings,
            self.slopes[neuron],
            self.offsets[neuron],
        )
        return totals.transpose(0, 2, 1)

    def _charge_thresholds(
        self, neuron: int, sums: np.ndarray, levels: np.ndarray, effects: np.ndarray
    ) -> np.ndarray:
        struck = self.layer.threshold_upsets[neuron]
        totals = np.zeros((2, *struck.shape))
        detoured = effects[:, np.arange(len(sums)), self.layer.detours[:, levels]]
        index, row = np.nonzero(detoured.any(axis=0))
        wrong = (sums[row, None] >= struck[index]) != (levels[row] > index)[:, None]
        pair, bit = np.nonzero(wrong)
        for total, effect in zip(totals, detoured[:, index, row], strict=True):
            np.add.at(total, (index[pair], bit), effect[pair])
        return totals

    def _charge_moves(self, neuron: int, rows: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """`moves` has the change of the neuron's output for each of `rows` and each upset."""
        row, upset = np.nonzero(moves)
        places, effects = self._effects(neuron, rows[row], moves[row, upset])
        return np.stack([np.bincount(upset[places], effect, moves.shape[1]) for effect in effects])


def _live_bits(layers: Sequence[StoredLayer], index: int) -> tuple[np.ndarray, np.ndarray]:
    layer, shape = layers[index], layers[index].folding.shape
    heard = np.arange(layer.folding.outputs) < shape.outputs
    if index + 1 < len(layers):
        heard |= layers[index + 1].weights[:, : layers[index + 1].folding.shape.outputs].any(axis=1)
    slopes, offsets = (part.transpose(0, 2, 1) for part in layer.weight_upsets)
    real_input = (np.arange(layer.folding.inputs) < shape.inputs)[:, None]
    heard = heard[:, None, None]
    weights = heard & ((real_input & (slopes != 0)) | (offsets != 0))
    return weights, np.broadcast_to(heard, layer.threshold_upsets.shape)


def _damage(totals: np.ndarray, live: np.ndarray) -> BitDamage:
    # Effects that cancel leave a rounding residue.
    return BitDamage(totals[0].astype(np.int64), totals[1].round(12) + 0.0, live)
