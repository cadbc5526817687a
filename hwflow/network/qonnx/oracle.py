"""Runs a model with qonnx's own executor: the judge of the integer network."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from hwflow.network.qonnx import operators
from hwflow.network.qonnx.chain import Chain, needed_nodes

_CHUNK_VALUES = 2**22
_RESHAPING = (operators.LAYOUTS | operators.IDENTITIES) - {"Transpose"}


def execute(chain: Chain, tensor: str, features: np.ndarray, input_scale: float) -> np.ndarray:
    """The values of `tensor`, one row for each row of features."""
    widest = max(max(matrix.weights.shape) for matrix in chain.matrices)
    rows = max(1, _CHUNK_VALUES // widest)
    results = []
    for chunk in np.split(features, range(rows, len(features), rows)):
        inputs = (chunk.astype(float) * input_scale).astype(np.float32)
        inputs = inputs.reshape(len(chunk), *chain.shapes[chain.input])
        outputs = execute_onnx(_for_batch(chain, tensor, len(chunk)), {chain.input: inputs})
        results.append(outputs[tensor].reshape(len(chunk), -1))
    return np.concatenate(results)


def _for_batch(chain: Chain, tensor: str, batch: int) -> ModelWrapper:
    """The model's own nodes up to `tensor`, for another batch size. qonnx wants every shape."""

    def described(name: str) -> onnx.ValueInfoProto:
        shape = (batch, *chain.shapes[name])
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    nodes, constants = [], dict(chain.constants)
    for node in chain.nodes:
        result = node.output[0]
        if result in chain.shapes and node.op_type in _RESHAPING:
            constants[f"{result}_shape"] = np.array([batch, *chain.shapes[result]])
            nodes.append(helper.make_node("Reshape", [node.input[0], f"{result}_shape"], [result]))
        elif result in chain.shapes:
            nodes.append(node)
    nodes = needed_nodes(nodes, tensor)
    read = {name for node in nodes for name in node.input}
    initializers = [numpy_helper.from_array(constants[name], name) for name in read & {*constants}]
    graph = helper.make_graph(
        nodes,
        "batch",
        [described(chain.input)],
        [described(tensor)],
        initializers,
        value_info=[described(node.output[0]) for node in nodes[:-1]],
    )
    for node in graph.node:
        # qonnx cannot leave out an optional input, and the only ones here are Clip's limits.
        for index in [index for index, name in enumerate(node.input) if not name]:
            node.input[index] = f"{node.output[0]}_limit{index}"
            limit = np.array(-np.inf if index == 1 else np.inf, np.float32)
            graph.initializer.append(numpy_helper.from_array(limit, node.input[index]))
    opsets = [helper.make_opsetid("", chain.opset), helper.make_opsetid(operators.QONNX_DOMAIN, 1)]
    return ModelWrapper(helper.make_model(graph, opset_imports=opsets))
