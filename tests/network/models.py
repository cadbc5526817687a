"""Writes small QONNX files node by node, and runs them with qonnx alone, as an oracle."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.transformation.infer_shapes import InferShapes

DOMAIN = "qonnx.custom_op.general"


class Graph:
    """A chain from the input `x`. Each method appends to it and returns the graph."""

    def __init__(self, *dimensions, domain=DOMAIN, seed=0):
        self.dimensions, self.domain = dimensions, domain
        self.nodes, self.constants, self.end = [], [], "x"
        self.rng = np.random.default_rng(seed)

    def node(self, op, *inputs, outputs=1, **attributes):
        """Any node: inputs are names or values. Returns the name of its last output."""
        name = f"{op}_{len(self.nodes)}"
        custom = op.endswith("Quant") or op == "MultiThreshold"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        results = [f"{name}_out{index}" for index in range(outputs)]
        domain = self.domain if custom else ""
        self.nodes.append(helper.make_node(op, names, results, name, domain=domain, **attributes))
        return results[-1]

    def then(self, op, *inputs, **attributes):
        self.end = self.node(op, self.end, *inputs, **attributes)
        return self

    def quant(self, scale, bits, signed=False, narrow=False, zero=0.0, rounding="ROUND"):
        attributes = {"signed": int(signed), "narrow": int(narrow), "rounding_mode": rounding}
        return self.then("Quant", scale * 1.0, zero, float(bits), **attributes)

    def weights(self, integers, scale=1.0, bits=4, narrow=True):
        values = np.asarray(integers, float) * scale
        if bits == 1:
            return self.node("BipolarQuant", values, scale)
        return self.node("Quant", values, scale, 0.0, float(bits), signed=1, narrow=int(narrow))

    def dense(self, inputs, outputs, scale=1.0, bits=4):
        top = 2 ** (bits - 1) - 1
        integers = self.rng.choice(np.arange(-top, top + 1) if top else [-1, 1], (inputs, outputs))
        return self.then("MatMul", self.weights(integers, scale, bits))

    def norm(self, width, spread, gain=None):
        gain = self.rng.normal(size=width) if gain is None else np.asarray(gain, float)
        bias, mean = self.rng.normal(size=(2, width))
        return self.then(
            "BatchNormalization", gain, bias, mean * spread, np.full(width, spread**2.0)
        )

    def proto(self, batch=None):
        dimensions = self.dimensions if batch is None else (batch, *self.dimensions[1:])
        graph = helper.make_graph(
            self.nodes,
            "test",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, dimensions)],
            [helper.make_empty_tensor_value_info(self.end)],
            self.constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])

    def save(self, folder):
        onnx.save(self.proto(), folder / "model.onnx")
        return folder / "model.onnx"

    def execute(self, rows):
        proto = self.proto(len(rows))
        proto.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        for node in proto.graph.node:
            node.domain = node.domain and DOMAIN
        model = ModelWrapper(proto).transform(InferShapes())
        inputs = np.asarray(rows, np.float32).reshape(len(rows), *self.dimensions[1:])
        return execute_onnx(model, {"x": inputs})[self.end].reshape(len(rows), -1)

    def _constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name
