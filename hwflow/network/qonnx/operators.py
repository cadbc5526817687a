"""The ONNX operators that can become hardware, and how to run one of them alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from qonnx.custom_op.registry import getCustomOp

from hwflow_board.errors import InputError

QONNX_DOMAIN = "qonnx.custom_op.general"
_QONNX_OPERATORS = {"Quant", "IntQuant", "BipolarQuant", "MultiThreshold", "DebugMarker"}

MATRICES = {"MatMul", "Gemm"}
QUANTISERS = {"Quant", "IntQuant", "BipolarQuant", "MultiThreshold", "Sign"}
LAYOUTS = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"}
IDENTITIES = {"Identity", "Dropout", "DebugMarker", "Cast"}
AFFINE = {"Add", "Sub", "Mul", "Div", "Neg", "BatchNormalization"}
RISING = {
    *("Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Softplus", "Softsign", "Exp", "Sqrt"),
    *("Clip", "Min", "Max", "Tanh", "Sigmoid", "HardSigmoid", "Floor", "Ceil", "Round"),
}
RANKINGS = {"Softmax", "LogSoftmax", "TopK", "ArgMax"}

_DENSE_ONLY = "hwflow builds fully connected networks: use Gemm or MatMul layers only."
_CONVOLUTIONAL = ("belongs to a convolutional network", _DENSE_ONLY)
_RECURRENT = ("is recurrent, or holds a graph of its own", _DENSE_ONLY)
_REFUSED = {
    **dict.fromkeys(("Conv", "ConvTranspose", "ConvInteger", "QLinearConv"), _CONVOLUTIONAL),
    **dict.fromkeys(("Im2Col", "MaxPool", "AveragePool", "GlobalAveragePool"), _CONVOLUTIONAL),
    **dict.fromkeys(("LSTM", "GRU", "RNN", "Scan", "Loop", "If"), _RECURRENT),
    **dict.fromkeys(
        ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"),
        (
            "is ONNX's own kind of quantiser, not QONNX's",
            "Export with Brevitas' export_qonnx, or convert with qonnx's QCDQToQuant.",
        ),
    ),
    "FloatQuant": (
        "quantises to a small float such as FP8, but the hardware computes in integers",
        "Train the model with integer quantisers of at most 8 bits.",
    ),
}


def title(node: onnx.NodeProto) -> str:
    return f"{node.op_type} node {node.name or node.output[0]!r}"


def refusal(node: onnx.NodeProto, cause: str, remedy: str) -> InputError:
    return InputError(f"The model's {title(node)} {cause}.", remedy)


def screen(proto: onnx.ModelProto) -> None:
    """Refuse the kinds of network that hwflow cannot build, before any work is spent on them."""
    for node in proto.graph.node:
        if node.op_type in _REFUSED:
            raise refusal(node, *_REFUSED[node.op_type])


def unify_domains(proto: onnx.ModelProto) -> None:
    """Files name QONNX's domain in several ways, and some do not import it."""
    for node in proto.graph.node:
        if node.op_type in _QONNX_OPERATORS:
            node.domain = QONNX_DOMAIN
        elif node.domain == "ai.onnx":
            node.domain = ""
    if all(entry.domain != QONNX_DOMAIN for entry in proto.opset_import):
        proto.opset_import.append(helper.make_opsetid(QONNX_DOMAIN, 1))


def standard_opset(proto: onnx.ModelProto) -> int:
    versions = (entry.version for entry in proto.opset_import if entry.domain in ("", "ai.onnx"))
    return max(versions, default=1)


def attribute(node: onnx.NodeProto, name: str, default: Any) -> Any:
    values = (helper.get_attribute_value(found) for found in node.attribute if found.name == name)
    return next(values, default)


class Operation:
    """One node, run by the kernel that qonnx execution uses, so that it rounds in the same way."""

    def __init__(self, node: onnx.NodeProto, opset: int, operands: Sequence[np.ndarray]) -> None:
        """`operands` has one array for each input that is not left blank."""
        self.node, self._opset = node, opset
        self._operands = dict(zip(filter(None, node.input), operands, strict=True))

    def run(self, **replaced: np.ndarray) -> np.ndarray:
        """The node's first output. Inputs may be replaced, by name, with others of their type."""
        tensors = self._operands | replaced
        try:
            if self.node.domain != QONNX_DOMAIN:
                return np.asarray(self._session.run(None, tensors)[0])
            with np.errstate(all="ignore"):
                getCustomOp(self.node).execute_node(tensors, None)
            return np.asarray(tensors[self.node.output[0]], np.float32)
        except Exception as error:  # neither library's errors share a narrower base
            raise refusal(
                self.node,
                f"cannot be executed: {str(error).strip()[:300]}",
                "Check the model with onnx.checker and qonnx-exec, and export it again.",
            ) from error

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
            for name, array in self._operands.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(self.node.output[0])]
        model = helper.make_model(
            helper.make_graph([self.node], "node", inputs, outputs),
            opset_imports=[helper.make_opsetid("", self._opset)],
            ir_version=10,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(model.SerializeToString(), options)
