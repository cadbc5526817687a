"""From a QONNX file to the integer network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from hwflow.network.input_check import check_input_range
from hwflow.network.integer import IntegerNetwork, Layer
from hwflow.network.qonnx import operators, oracle
from hwflow.network.qonnx.chain import Chain, Matrix, Step
from hwflow.network.qonnx.input_quantiser import add_input_quantiser, declare_annotated_input
from hwflow.network.qonnx.layers import (
    affine_decoder,
    find_units,
    integer_product,
    level_decoder,
    thresholded_layer,
)
from hwflow.network.qonnx.levels import find_edges, last_quantiser
from hwflow.network.qonnx.operators import refusal, title
from hwflow.network.qonnx.source import load_proto
from hwflow_board.encoding import InputQuantiser
from hwflow_board.errors import InputError
from hwflow_board.metrics import predictions
from hwflow_board.sampling import spread_rows

_TRIAL_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Model:
    """A QONNX model, with the integer network that computes the same."""

    network: IntegerNetwork
    notes: tuple[str, ...]  # what was added to the model, or left out of the hardware
    _proto: onnx.ModelProto
    _chain: Chain
    _input_scale: float
    _accepted_range: tuple[float, float] | None

    def reference_scores(self, features: np.ndarray) -> np.ndarray:
        """The scores by qonnx execution."""
        return _execute(self._chain, features, self._input_scale)

    def save(self, path: Path) -> None:
        """One file that holds all its data, and the input quantiser if one was added."""
        path.write_bytes(self._proto.SerializeToString())

    def check_data(self, features: np.ndarray, outputs: int, regression: bool) -> None:
        """Refuse data, with so many classes or targets, that the model was plainly not made for."""
        _check_width(self._chain, features)
        given = self.network.shape.widths[-1]
        if given != outputs and (regression or (given, outputs) != (1, 2)):
            raise InputError(
                f"The model has {given:,} outputs, but the data has {outputs:,} "
                f"{'targets' if regression else 'classes'}.",
                "Check data.label and data.task. The classes, sorted, must be the model's outputs.",
            )
        if regression:
            self.check_regression()
        check_input_range(self.network.quantiser, features, self._input_scale, self._accepted_range)

    def check_regression(self) -> None:
        """Refuse an ending that keeps the order of the outputs, but not their values."""
        if left_out := _split_ending(self._chain)[1]:
            raise refusal(
                left_out[0],
                "changes the outputs' values, and the hardware stops before it",
                "For regression, end the model with its last layer or an 8-bit quantiser.",
            )


def read_model(
    path: Path,
    *,
    input_scale: float = 1.0,
    input_bits: int | None = None,
    input_range: tuple[float, float] | None = None,
    calibration: np.ndarray | None = None,
) -> Model:
    """The model's input is a feature times `input_scale`. A model without an input quantiser gets
    one of `input_bits`, over `input_range` (in its input's units) or else fitted to `calibration`.
    """
    proto = _load(path)
    chain = Chain(proto)
    for matrix in chain.matrices:
        _check_quantised(matrix, hidden=matrix is not chain.matrices[-1])
    if calibration is not None:
        _check_width(chain, calibration)
    notes = [f"The scores are taken before the {title(node)}." for node in _split_ending(chain)[1]]
    if len(proto.graph.output) > 1:
        notes.append(f"Only the model's first output, {proto.graph.output[0].name!r}, is built.")
    if last_quantiser(chain.input_steps) is not None:
        if input_bits is not None:
            notes.append("model.input_bits is not used: the model has its own input quantiser.")
    elif kind := declare_annotated_input(proto, chain):
        notes.append(f"The input is rounded to {kind}, as the model's annotation declares.")
        chain = Chain(proto)
    else:
        find_units(chain.matrices[0], chain.matrices[0].weights)  # a float model is told just that
        before = None if calibration is None else _trial(chain, calibration, input_scale)
        low, high = add_input_quantiser(
            proto, chain, input_bits, input_range, calibration, input_scale
        )
        chain = Chain(proto)
        notes.append(
            f"Added an input quantiser of {input_bits} bits, from {low:.4g} to {high:.4g}."
        )
        if calibration is not None and before is not None:
            notes.append(_describe_loss(before, _trial(chain, calibration, input_scale)))
        input_range = input_range or (-np.inf, np.inf)
    network = _integer_network(chain, input_scale)
    return Model(network, tuple(notes), proto, chain, input_scale, input_range)


def read_network(path: Path, **options: Any) -> IntegerNetwork:
    """The integer network alone. The options are those of `read_model`."""
    return read_model(path, **options).network


def execute_file(path: Path, features: np.ndarray, input_scale: float) -> np.ndarray:
    """What the file computes as it is, by qonnx execution: nothing is added or left out."""
    chain = Chain(_load(path))
    return oracle.execute(chain, chain.end, features, input_scale)


def _load(path: Path) -> onnx.ModelProto:
    proto = load_proto(path)
    operators.screen(proto)
    operators.unify_domains(proto)
    return proto


def _integer_network(chain: Chain, input_scale: float) -> IntegerNetwork:
    edges, levels = find_edges(chain.input_steps, len(chain.matrices[0].weights), input_scale)
    layers = []
    for matrix in chain.matrices[:-1]:
        layer, levels = thresholded_layer(integer_product(matrix, levels), levels, matrix.steps)
        layers.append(layer)
    product, steps = integer_product(chain.matrices[-1], levels), _split_ending(chain)[0]
    if last_quantiser(steps) is None:
        layer, decoder = Layer(product.weights, product.bits, None), affine_decoder(product, steps)
    else:
        layer, levels = thresholded_layer(product, levels, steps)
        decoder = level_decoder(levels)
    return IntegerNetwork(InputQuantiser(edges), (*layers, layer), decoder)


def _split_ending(chain: Chain) -> tuple[list[Step], list[onnx.NodeProto]]:
    """The last layer's steps that give the scores, and later nodes, which keep their order."""
    steps = chain.matrices[-1].steps
    quantiser = last_quantiser(steps)
    end = 0 if quantiser is None else quantiser + 1
    while end < len(steps) and steps[end].node.op_type in operators.AFFINE:
        end += 1
    left_out = [step.node for step in steps[end:]]
    if rescaling := [node for node in left_out if node.op_type in operators.AFFINE]:
        raise refusal(
            left_out[0],
            f"is followed by the {title(rescaling[0])} but by no quantiser of 8 bits or fewer",
            "Remove it, or quantise the model's output.",
        )
    return steps[:end], left_out + ([chain.ranking] if chain.ranking else [])


def _execute(chain: Chain, features: np.ndarray, input_scale: float) -> np.ndarray:
    left_out = _split_ending(chain)[1]
    tensor = next(name for name in left_out[0].input if name in chain.shapes) if left_out else None
    return oracle.execute(chain, tensor or chain.end, features, input_scale)


def _check_quantised(matrix: Matrix, hidden: bool) -> None:
    if hidden and last_quantiser(matrix.steps) is None:
        if wide := [step for step in matrix.steps if step.levels]:
            raise refusal(
                wide[-1].node,
                f"has {((wide[-1].levels or 0) - 1).bit_length()} bits; activations stop at 8",
                "Train the model with activations of at most 8 bits.",
            )
        find_units(matrix, matrix.weights)
        raise refusal(
            matrix.node,
            "feeds the next layer in float, with no quantiser between them",
            "Quantise every hidden activation to at most 8 bits.",
        )


def _check_width(chain: Chain, features: np.ndarray) -> None:
    if (width := len(chain.matrices[0].weights)) != features.shape[1]:
        raise InputError(
            f"The model takes {width:,} features, but the data has {features.shape[1]:,}.",
            "Give the data that the model was made for; data.ignore leaves columns out.",
        )


def _trial(chain: Chain, calibration: np.ndarray, input_scale: float) -> np.ndarray:
    return _execute(chain, calibration[spread_rows(len(calibration), _TRIAL_ROWS)], input_scale)


def _describe_loss(before: np.ndarray, after: np.ndarray) -> str:
    changed = np.mean(predictions(before) != predictions(after))
    return (
        f"On {len(before):,} training rows it moves the outputs by "
        f"{np.abs(after - before).mean():.3g} on average, "
        f"and gives {changed:.2%} of them another top score."
    )
