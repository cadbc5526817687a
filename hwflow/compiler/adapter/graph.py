"""Lowers the integer network to FINN's dataflow graph, folded as the design says.

The graph starts from exact integers. FINN's streamlining and bit-width minimising are left out:
the first rounds some thresholds wrongly, and the second makes the cost depend on the weights.
"""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from finn.transformation.fpgadataflow.convert_to_hw.quantized_matrix_vector_activation import (
    InferQuantizedMatrixVectorActivation,
)
from finn.transformation.fpgadataflow.convert_to_hw.thresholding import InferThresholdingLayer
from finn.transformation.fpgadataflow.insert_dwc import InsertDWC
from finn.transformation.fpgadataflow.insert_fifo import InsertFIFO
from finn.transformation.fpgadataflow.specialize_layers import SpecializeLayers
from onnx import NodeProto, TensorProto, helper
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp
from qonnx.transformation.general import GiveReadableTensorNames
from qonnx.util.basic import qonnx_make_model

from hwflow.compiler.adapter.lut_op import become_lut_layer
from hwflow.compiler.build import Role, unit_name
from hwflow.hardware.design import THRESHOLD_BLOCK_DEPTH, Design, LayerFolding
from hwflow.network.integer import IntegerNetwork

_CONVERTER = "StreamingDataWidthConverter"
_NEVER_DEEP_ENOUGH = 2**30
_SHALLOWEST_FIFO = 3  # FINN drops shallower ones; its RTL holds at least five beats anyway


def dataflow_graph(padded: IntegerNetwork, design: Design) -> ModelWrapper:
    """Every node is RTL, and is named after its layer and role."""
    model = _integer_graph(padded, design)
    # Thresholds go first, or FINN fuses them into a matrix unit that only HLS can build.
    model = model.transform(InferThresholdingLayer())
    model = model.transform(InferQuantizedMatrixVectorActivation())
    for node, folding in zip(model.get_nodes_by_op_type("MVAU"), design.layers, strict=True):
        _set(node, PE=folding.pe, SIMD=folding.simd, inFIFODepths=_depths(folding.fifo_depth))
        thresholds = model.find_consumer(node.output[0]) if folding.shape.activation_bits else None
        _KINDS[folding.kind](model, node, thresholds, folding)
    model = model.transform(InsertDWC()).transform(InsertFIFO(ram_style="distributed"))
    model = model.transform(SpecializeLayers(design.board.part))
    for node, layer, role in units(model):
        node.name = unit_name(layer, role)
        if not node.domain.endswith(".rtl"):
            raise SystemExit(f"error: FINN has no RTL for {node.name}; it became {node.op_type}.")
        if role == "thresholds":
            block = design.layers[layer].threshold_memory == "block"
            _set(node, depth_trigger_bram=THRESHOLD_BLOCK_DEPTH if block else _NEVER_DEEP_ENOUGH)
    return model.transform(GiveReadableTensorNames())


def units(model: ModelWrapper) -> Iterator[tuple[NodeProto, int, Role]]:
    """Each node of the chain, with its layer and role."""
    layer = -1
    role: Role = "converter"
    for node, following in zip_longest(model.graph.node, model.graph.node[1:]):
        if node.op_type.startswith("StreamingFIFO"):
            sends = following.op_type.startswith(_CONVERTER)
            layer, role = (layer, "output_fifo") if sends else (layer + 1, "fifo")
        elif node.op_type.startswith(_CONVERTER):
            role = "sums_converter" if role == "matrix" else "converter"
        elif node.op_type.startswith("Thresholding"):
            role = "thresholds"
        else:
            layer, role = layer + (role != "fifo"), "matrix"
        yield node, layer, role


def _integer_graph(padded: IntegerNetwork, design: Design) -> ModelWrapper:
    """MatMul and MultiThreshold nodes, with the design's type on every tensor."""
    first = design.layers[0]
    nodes, constants = [], {}
    streams = {"codes": (first.inputs, f"UINT{first.input_bits}")}
    codes = "codes"
    for index, (layer, folding) in enumerate(zip(padded.layers, design.layers, strict=True)):
        weights, sums, thresholds = f"weights{index}", f"sums{index}", f"thresholds{index}"
        weight_type = "BIPOLAR" if folding.weight_bits == 1 else f"INT{folding.weight_bits}"
        sum_type = f"INT{folding.accumulator_bits}"
        constants[weights] = (layer.weights.astype(np.float32), weight_type)
        streams[sums] = (folding.outputs, sum_type)
        nodes.append(helper.make_node("MatMul", [codes, weights], [sums]))
        if layer.thresholds is not None:
            codes, code_type = f"codes{index}", DataType[f"UINT{folding.output_bits}"].name
            constants[thresholds] = (layer.thresholds.astype(np.float64), sum_type)
            streams[codes] = (folding.outputs, code_type)
            nodes.append(
                helper.make_node(
                    "MultiThreshold",
                    [sums, thresholds],
                    [codes],
                    domain="qonnx.custom_op.general",
                    out_dtype=code_type,
                    data_layout="NC",
                )
            )
    source, *inner, sink = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width])
        for name, (width, _) in streams.items()
    )
    graph = helper.make_graph(nodes, "hwflow", [source], [sink], value_info=inner)
    model = ModelWrapper(qonnx_make_model(graph))
    for name, (values, _) in constants.items():
        model.set_initializer(name, values)
    for name, (_, datatype) in (streams | constants).items():
        model.set_tensor_datatype(name, DataType[datatype])
    return model


def _dsp_layer(
    model: ModelWrapper, matrix: NodeProto, thresholds: NodeProto | None, folding: LayerFolding
) -> None:
    _set(matrix, preferred_impl_style="rtl", resType="dsp", ram_style=folding.weight_memory)
    if thresholds:
        _set(thresholds, preferred_impl_style="rtl", PE=folding.threshold_pe)
        _set(thresholds, outFIFODepths=_depths(folding.output_fifo_depth))


def _lut_layer(
    model: ModelWrapper, matrix: NodeProto, thresholds: NodeProto | None, folding: LayerFolding
) -> None:
    if thresholds:
        codes = thresholds.output[0]
        _set(matrix, noActivation=0, outputDataType=model.get_tensor_datatype(codes).name)
        matrix.input.append(thresholds.input[1])
        matrix.output[0] = codes
        model.graph.node.remove(thresholds)
    become_lut_layer(matrix, folding)


_KINDS = {"dsp": _dsp_layer, "lut": _lut_layer}


def _depths(fifo_depth: int) -> list[int]:
    return [max(fifo_depth, _SHALLOWEST_FIFO) if fifo_depth else 0]


def _set(node: NodeProto, **attributes: object) -> None:
    operator = getCustomOp(node)
    for name, value in attributes.items():
        operator.set_nodeattr(name, value)
