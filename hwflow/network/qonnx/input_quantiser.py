"""Gives a model that has no input quantiser a Quant node, so that all models take one path."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from qonnx.core.datatype import DataType

from hwflow.network.qonnx.chain import Chain, run_steps
from hwflow.network.qonnx.operators import QONNX_DOMAIN, refusal
from hwflow_board.sampling import spread_rows

_CALIBRATION_VALUES = 1_000_000
# With a step this short, float32 execution of a fixed-point model stays exact.
_STEP_DIGITS = 5


def declare_annotated_input(proto: onnx.ModelProto, chain: Chain) -> str | None:
    """Turn FINN's note that the input is of a small integer type into a node. Returns the type."""
    before = [chain.input, *(step.source for step in chain.input_steps)]
    before.append(chain.matrices[0].node.input[0])
    types = {
        annotation.tensor_name: entry.value
        for annotation in proto.graph.quantization_annotation
        for entry in annotation.quant_parameter_tensor_names
        if entry.key == "finn_datatype" and entry.value in _SMALL_TYPES
    }
    tensor = next((name for name in before if name in types), None)
    if tensor is None:
        return None
    kind = DataType[types[tensor]]
    _insert(proto, tensor, 1, 0, kind.bitwidth(), kind.signed(), types[tensor] == "TERNARY")
    return types[tensor]


_SMALL_TYPES = {"BIPOLAR", "BINARY", "TERNARY"} | {
    f"{kind}{bits}" for kind in ("INT", "UINT") for bits in range(2, 9)
}


def add_input_quantiser(
    proto: onnx.ModelProto,
    chain: Chain,
    bits: int | None,
    input_range: tuple[float, float] | None,
    calibration: np.ndarray | None,
    input_scale: float,
) -> tuple[float, float]:
    """Quantise what the first matrix reads. Returns the lowest and the highest level."""
    first = chain.matrices[0]
    if bits is None or (input_range is None and calibration is None):
        raise refusal(
            first.node,
            "reads an input that has no quantiser of 8 bits or fewer",
            "Set model.input_bits (8 keeps the most), and give either [data] to calibrate on "
            "or model.input_range, such as [-4, 4].",
        )
    top, width = 2**bits - 1, len(first.weights)
    if input_range is not None:
        values = run_steps(chain.input_steps, np.outer(input_range, np.ones(width)))
        step, zero = _grid(values.min(), values.max(), top, _STEP_DIGITS)
    else:
        assert calibration is not None
        rows = calibration[spread_rows(len(calibration), 1 + _CALIBRATION_VALUES // width)]
        step, zero = _calibrate(run_steps(chain.input_steps, rows.astype(float) * input_scale), top)
    _insert(proto, first.node.input[0], step, zero, bits, signed=False, narrow=False)
    return -zero * step + 0.0, (top - zero) * step


def _calibrate(values: np.ndarray, top: int) -> tuple[float, float]:
    """The grid with the least mean error, which a few outliers cannot stretch."""

    def error(grid: tuple[float, float]) -> float:
        step, zero = grid
        rounded = (np.rint(values / step + zero).clip(0, top) - zero) * step
        return float(np.abs(rounded - values).mean())

    shares = np.array([0, 1e-4, 1e-3, 1e-2, 0.05])
    ranges = np.quantile(values, [shares, 1 - shares]).T
    # A one-digit step is a power of two, which holds whole numbers exactly.
    grids = [_grid(low, high, top, digits) for low, high in ranges for digits in (1, _STEP_DIGITS)]
    return min(dict.fromkeys(grids), key=error)


def _grid(low: float, high: float, top: int, digits: int) -> tuple[float, float]:
    """The step, rounded up to so many binary digits, and the code of zero."""
    fraction, exponent = np.frexp((float(high) - float(low)) / top or 1.0)
    step = float(np.ldexp(np.ceil(fraction * 2**digits), exponent - digits))
    spare = top - (high - low) / step
    zero = float(-low / step + (spare / 2 if low < 0 else 0))
    # Zero is a level, unless a symmetric range of very few levels needs it between two.
    return step, round(2 * zero) / 2 if top <= 3 else float(round(zero))


def _insert(
    proto: onnx.ModelProto,
    tensor: str,
    step: float,
    zero: float,
    bits: int,
    signed: bool,
    narrow: bool,
) -> None:
    graph, name = proto.graph, "hwflow_input_quantiser"
    constants = {f"{name}_step": step, f"{name}_zero": zero, f"{name}_bits": bits}
    for key, value in constants.items():
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), key))
    readers = [index for index, node in enumerate(graph.node) if tensor in node.input]
    for index in readers:
        inputs = graph.node[index].input
        inputs[:] = [name if found == tensor else found for found in inputs]
    attributes = {"signed": int(signed), "narrow": int(narrow), "rounding_mode": "ROUND"}
    node = helper.make_node("Quant", [tensor, *constants], [name], name, domain=QONNX_DOMAIN)
    node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
    graph.node.insert(readers[0], node)
    for known in [*graph.input, *graph.value_info]:
        if known.name == tensor:
            graph.value_info.append(helper.make_value_info(name, known.type))
            break
