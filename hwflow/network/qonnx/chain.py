"""Follows the data through an ONNX graph, and restates it as matrices between elementwise steps.

Reshapes and transposes vanish on the way: every step acts on (samples, width), and its constants
and the next matrix's rows are reordered to match.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

from hwflow.network.qonnx import operators
from hwflow.network.qonnx.operators import Operation, attribute, refusal
from hwflow.network.qonnx.source import MAX_PARAMETERS, MAX_WIDTH, check_size
from hwflow_board.errors import InputError

_PLAIN_CHAIN = "hwflow builds one chain of fully connected layers, without branches."
_ELEMENTWISE = operators.AFFINE | operators.RISING | operators.QUANTISERS


@dataclass(frozen=True, eq=False)
class Step:
    """A node that maps each value by itself, and never changes direction."""

    operation: Operation
    source: str  # the tensor that it reads
    levels: int | None = None  # a quantiser's count of evenly spaced outputs
    uniform: bool = False  # whether all its constants are scalars

    @property
    def node(self) -> onnx.NodeProto:
        return self.operation.node


def run_steps(steps: Sequence[Step], values: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32, order="C")
    for step in steps:
        values = step.operation.run(**{step.source: values})
    return values


@dataclass(frozen=True, eq=False)
class Matrix:
    node: onnx.NodeProto
    weights: np.ndarray  # float64 (inputs, outputs)
    declared_bits: int  # by its quantiser; 1 if it has none
    steps: list[Step] = field(default_factory=list)  # all that follows, up to the next matrix


class Chain:
    """A model's one path from its input to its output."""

    def __init__(self, proto: onnx.ModelProto) -> None:
        self.opset = operators.standard_opset(proto)
        self.constants = {tensor.name: _array(tensor) for tensor in proto.graph.initializer}
        self.input, dimensions = _find_input(proto.graph)
        self.input_steps: list[Step] = []
        self.matrices: list[Matrix] = []
        self.nodes = needed_nodes(proto.graph.node, proto.graph.output[0].name)
        self.ranking: onnx.NodeProto | None = None  # a trailing Softmax or the like
        self.shapes: dict[str, tuple[int, ...]] = {}  # of one sample, for each tensor on the path
        self._declared_bits: dict[str, int] = {}
        self._batch = dimensions[0] if len(dimensions) > 1 else 1
        self._places: dict[str, np.ndarray] = {}
        self._advance(self.input, self._number_places(dimensions, "The model's input"))
        for node in self.nodes:
            self._follow(node)
        if not self.matrices:
            raise InputError("The model has no Gemm or MatMul node on its input.", _PLAIN_CHAIN)
        if np.any(np.diff(self._order) < 0):
            raise InputError("The model transposes its outputs.", "Export it without doing so.")

    @property
    def _order(self) -> np.ndarray:
        """For each value in the current tensor, its index at the input or after the last matrix."""
        return self._places[self.end].reshape(self._batch, -1)[0].astype(np.int64)

    def _number_places(self, dimensions: Sequence[int], subject: str) -> np.ndarray:
        size = math.prod(dimensions)
        check_size(subject, size // self._batch, MAX_WIDTH, "values for each sample")
        check_size(subject, size, MAX_PARAMETERS, "values for each batch")
        places = np.arange(size // self._batch, dtype=np.float32)
        return np.tile(places, self._batch).reshape(dimensions)

    def _advance(self, tensor: str, places: np.ndarray) -> None:
        self.end, self._places[tensor] = tensor, places
        batched = places.ndim > 1 and len(places) == self._batch
        self.shapes[tensor] = places.shape[1:] if batched else places.shape

    def _follow(self, node: onnx.NodeProto) -> None:
        names = [name for name in node.input if name]
        known = self.constants | self._places
        if self.ranking is not None:
            return self._check_after_ranking(node)
        if missing := [name for name in names if name not in known]:
            raise refusal(node, f"reads {missing[0]!r}, which no earlier node gives", _PLAIN_CHAIN)
        operands = [known[name] for name in names]
        flowing = [name for name in names if name in self._places]
        if not flowing or node.op_type in ("Shape", "Size"):
            self._fold(node, operands)
        elif flowing != [self.end]:
            raise refusal(node, "is part of a branch, such as a skip connection", _PLAIN_CHAIN)
        elif node.op_type in operators.MATRICES:
            self._add_matrix(node, operands)
        elif node.op_type in _ELEMENTWISE:
            self._add_step(node, operands)
        elif node.op_type in operators.LAYOUTS:
            self._rearrange(node, operands)
        elif node.op_type in operators.IDENTITIES and attribute(node, "to", 1) == 1:
            self._advance(node.output[0], self._places[self.end])
        elif node.op_type in operators.RANKINGS and attribute(node, "largest", 1):
            self.ranking = node
        else:
            raise refusal(
                node,
                "cannot become hardware",
                "Between fully connected layers, use only quantisers, batch norm, arithmetic with "
                "constants, and activations that never fall, such as ReLU.",
            )
        return None

    def _check_after_ranking(self, node: onnx.NodeProto) -> None:
        assert self.ranking is not None
        harmless = operators.RANKINGS | operators.LAYOUTS | operators.IDENTITIES
        if node.op_type not in {"Constant", "Log", "Quant", "IntQuant", *harmless}:
            raise refusal(
                self.ranking,
                f"is followed by the {operators.title(node)}",
                f"A {self.ranking.op_type} can only end a model.",
            )

    def _fold(self, node: onnx.NodeProto, operands: list[np.ndarray]) -> None:
        result = node.output[0]
        self.constants[result] = Operation(node, self.opset, operands).run()
        if node.op_type in ("Quant", "IntQuant"):
            self._declared_bits[result] = int(operands[3].max())
        elif node.input and node.input[0] in self._declared_bits:
            self._declared_bits[result] = self._declared_bits[node.input[0]]

    def _rearrange(self, node: onnx.NodeProto, operands: list[np.ndarray]) -> None:
        places = Operation(node, self.opset, operands).run()
        moves_batch = node.op_type == "Transpose" and attribute(node, "perm", [1])[0] != 0
        if moves_batch or (self._batch > 1 and len(places) != self._batch):
            raise refusal(node, "mixes the samples of a batch", "Keep the batch as the first axis.")
        self._advance(node.output[0], places)

    def _add_matrix(self, node: onnx.NodeProto, operands: list[np.ndarray]) -> None:
        places, weights, *bias = operands
        if node.input[0] != self.end or attribute(node, "transA", 0) or weights.ndim != 2:
            raise refusal(node, "is not samples times a matrix", "Export it as input @ weights.")
        weights = weights.T if attribute(node, "transB", 0) else weights
        if not len(self._order) == places.shape[-1] == len(weights):
            raise refusal(
                node,
                f"takes {len(weights):,} values, but a sample is {self.shapes[self.end]}",
                "Flatten each sample before it, with the batch as the first axis.",
            )
        weights = weights[np.argsort(self._order)].astype(np.float64) * attribute(node, "alpha", 1)
        self.matrices.append(Matrix(node, weights, self._declared_bits.get(node.input[1], 1)))
        dimensions = (*places.shape[:-1], weights.shape[1])
        subject = f"The model's {operators.title(node)}"
        self._advance(node.output[0], self._number_places(dimensions, subject))
        if bias:
            addition = helper.make_node("Add", [self.end, "bias"], [self.end + "+"], node.name)
            sums = self._places[self.end]
            scaled = np.float32(attribute(node, "beta", 1)) * bias[0]
            operation = Operation(addition, self.opset, [sums, self._flatten(node, scaled)])
            self.matrices[-1].steps.append(Step(operation, self.end))

    def _add_step(self, node: onnx.NodeProto, operands: list[np.ndarray]) -> None:
        places = self._places[self.end]
        symmetric = node.op_type in ("Add", "Sub", "Mul", "Min", "Max")
        if node.input[0] != self.end and not symmetric:
            raise refusal(node, "takes the data where a constant belongs", _PLAIN_CHAIN)
        slope = operands[1] if node.op_type == "PRelu" else attribute(node, "alpha", 0)
        if np.any(slope < 0):
            raise refusal(node, "has a negative slope", "Use an activation that never falls.")
        if node.op_type in ("Div", "Quant", "IntQuant") and not operands[1].all():
            raise refusal(node, "divides by zero", "Give it a scale that is not zero.")
        flat = [x if x is places else self._flatten(node, x) for x in operands]
        steps = self.matrices[-1].steps if self.matrices else self.input_steps
        operation, uniform = Operation(node, self.opset, flat), sum(x.ndim > 0 for x in flat) == 1
        steps.append(Step(operation, self.end, _levels(node, operands), uniform))
        self._advance(node.output[0], places)

    def _flatten(self, node: onnx.NodeProto, constant: np.ndarray) -> np.ndarray:
        """A step's constant, as one value for each place in a sample."""
        places = self._places[self.end]
        if np.isnan(constant).any():
            raise refusal(node, "holds NaN", "Its training diverged: train the model again.")
        if node.op_type == "MultiThreshold" and constant.ndim == 2:
            return constant[self._flatten(node, np.arange(len(constant)))]
        if node.op_type in ("BatchNormalization", "MultiThreshold"):  # these go by channel
            constant = constant.reshape(-1, *[1] * (places.ndim - 2))
        elif constant.size == 1:
            return constant.reshape(())
        try:
            spread = np.broadcast_to(constant, places.shape)
        except ValueError:
            cause = f"has a constant of shape {constant.shape} for data of shape {places.shape}"
            raise refusal(node, cause, "Give each value one constant, or all the same.") from None
        return spread.reshape(self._batch, -1)[0, np.argsort(self._order)]


def needed_nodes(nodes: Sequence[onnx.NodeProto], tensor: str) -> list[onnx.NodeProto]:
    """The nodes that `tensor` depends on, in their order."""
    wanted, needed = {tensor}, []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            needed.append(node)
    return needed[::-1]


def _array(tensor: onnx.TensorProto) -> np.ndarray:
    try:
        return numpy_helper.to_array(tensor)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The model's tensor {tensor.name!r} is damaged: {error}", "Export the model again."
        ) from error


def _find_input(graph: onnx.GraphProto) -> tuple[str, list[int]]:
    """Its name and dimensions. An open batch size counts as 1."""
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [found for found in graph.input if found.name not in constants]
    if len(inputs) != 1:
        names = ", ".join(repr(found.name) for found in inputs)
        raise InputError(f"The model has {len(inputs)} inputs ({names}), not one.", _PLAIN_CHAIN)
    name, tensor = inputs[0].name, inputs[0].type.tensor_type
    dimensions = [dimension.dim_value for dimension in tensor.shape.dim]
    if len(dimensions) > 1:
        dimensions[0] = max(dimensions[0], 1)
    if tensor.elem_type != onnx.TensorProto.FLOAT or min(dimensions, default=0) < 1:
        raise InputError(
            f"The model's input {name!r} is not a float32 tensor of known shape.",
            "Export it with a float32 input, and leave only the batch size open.",
        )
    return name, dimensions


def _levels(node: onnx.NodeProto, operands: list[np.ndarray]) -> int | None:
    match node.op_type:
        case "BipolarQuant":
            return 2
        case "Sign":
            return 3
        case "MultiThreshold":
            return int(operands[1].shape[-1]) + 1
        case "Quant" | "IntQuant":
            bits = round(float(operands[3].max()))
            return max(2, 2**bits - attribute(node, "narrow", 1))
    return None
