"""The parts of Brevitas in use, imported without its warnings about things not in use."""

import logging
import warnings

logging.getLogger("torch.utils.cpp_extension").addFilter(lambda line: "CUDA" not in line.msg)
warnings.filterwarnings("ignore", "Named tensors and all their associated APIs")

with warnings.catch_warnings(action="ignore"):
    from brevitas.export import export_qonnx
    from brevitas.inject.enum import QuantType, ScalingImplType
    from brevitas.nn import QuantIdentity, QuantLinear, QuantReLU
    from brevitas.quant import (
        Int8WeightPerTensorFloat,
        SignedBinaryActPerTensorConst,
        Uint8ActPerTensorFloatMaxInit,
    )

__all__ = [
    "Int8WeightPerTensorFloat",
    "QuantIdentity",
    "QuantLinear",
    "QuantReLU",
    "QuantType",
    "ScalingImplType",
    "SignedBinaryActPerTensorConst",
    "Uint8ActPerTensorFloatMaxInit",
    "export_qonnx",
]
