"""Loads an ONNX file whole, within limits of size, and from its own folder only."""

import hashlib
import math
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from hwflow_board.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_PARAMETERS = 25_000_000  # more than any supported board holds at one bit each
MAX_NODES = 2_000
MAX_WIDTH = 65_536

_EXPORT = "Export it with Brevitas' export_qonnx, or convert it with the qonnx package."


def load_proto(path: Path) -> onnx.ModelProto:
    """The model with its external data inside it."""
    try:
        check_size(f"The model {path}", path.stat().st_size, MAX_FILE_BYTES, "bytes")
        proto = onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read the model {path}: {error.strerror}.", "Point model.qonnx at a QONNX file."
        ) from error
    except DecodeError as error:
        raise InputError(f"{path} is not an ONNX file, or it is cut off.", _EXPORT) from error
    if not proto.graph.node or not proto.graph.output or not proto.opset_import:
        raise InputError(f"{path} holds no complete ONNX model.", _EXPORT)
    check_size(f"The model {path}", len(proto.graph.node), MAX_NODES, "nodes")
    parameters = sum(math.prod(tensor.dims) for tensor in proto.graph.initializer)
    check_size(f"The model {path}", parameters, MAX_PARAMETERS, "parameters")
    try:
        # onnx refuses absolute paths, links and whatever leads out of the folder.
        onnx.load_external_data_for_model(proto, str(path.absolute().parent))
    except (onnx.checker.ValidationError, OSError, ValueError) as error:
        raise InputError(
            f"Cannot read the external data of {path}: {error}",
            "Keep its data file whole, as a plain file in the model's own folder.",
        ) from error
    return proto


def model_digest(path: Path) -> str:
    """Changes with the model's file and with its external data."""
    return hashlib.sha256(load_proto(path).SerializeToString(deterministic=True)).hexdigest()


def check_size(subject: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(
            f"{subject} has {count:,} {unit}; the limit is {limit:,}.",
            "Use a smaller network: every weight must fit in the FPGA's own memory.",
        )
