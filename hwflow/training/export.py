"""Writes a Brevitas module as QONNX, and runs it so that the export can be checked."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import torch

from hwflow.training.batches import row_chunks
from hwflow.training.brevitas_api import export_qonnx
from hwflow_board.errors import InputError


def export_module(module: torch.nn.Module, features: int | None, path: Path) -> None:
    """Export a module, left as it was, for rows of `features` numbers, or of its first layer's."""
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"The model is a {type(module).__name__}, not a PyTorch module.",
            "Pass a Brevitas module, or name a QONNX file in model.qonnx.",
        )
    linears = (layer for layer in module.modules() if isinstance(layer, torch.nn.Linear))
    features = features or next((layer.in_features for layer in linears), None)
    if features is None:
        raise InputError("The module has no linear layer.", "Pass a fully connected network.")
    twin, row = _for_inference(module), torch.zeros(1, features)
    try:
        # The default exporter needs up to 12 s where this one needs 0.3 s.
        export_qonnx(twin, row, str(path), dynamo=False, opset_version=13)
    except RuntimeError as error:
        raise InputError(
            f"The module could not be exported for rows of {features} features: "
            f"{str(error).splitlines()[0]}",
            f"Make it accept a float32 tensor of shape (samples, {features}).",
        ) from error


def module_scores(module: torch.nn.Module, features: np.ndarray) -> np.ndarray:
    """What the module itself computes, with a row for each sample."""
    twin, chunks = _for_inference(module), []
    with torch.no_grad():
        for rows in row_chunks(features):
            outputs = twin(torch.from_numpy(features[rows].astype(np.float32, order="C")))
            values = getattr(outputs, "value", outputs)  # Brevitas may return a QuantTensor
            chunks.append(values.reshape(len(features[rows]), -1).numpy())
    return np.concatenate(chunks)


def _for_inference(module: torch.nn.Module) -> torch.nn.Module:
    return deepcopy(module).cpu().eval()
