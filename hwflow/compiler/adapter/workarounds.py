"""What hwflow changes in FINN's Python, and why."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

# FINN's registry imports these for operators that an MLP never has. They are most of its start-up.
_UNUSED = {
    "torch": [],
    "torch.nn": [],
    "torch.nn.functional": [],
    "scipy.special": ["softmax"],
    "finn.transformation.fpgadataflow.loop_rolling": ["LoopBodyInputType"],
}
_MEMORY_WRITERS = (
    "finn.custom_op.fpgadataflow.matrixvectoractivation",
    "finn.custom_op.fpgadataflow.rtl.thresholding_rtl",
)
_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


def skip_unused_imports() -> None:
    """Call before importing FINN. The stand-ins are empty, so any use of one fails."""
    for name, attributes in _UNUSED.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(dict.fromkeys(attributes))


def write_memories_exactly() -> None:
    """FINN packs words through float32, which alters thresholds past 2**24, a value at a time."""
    for name in _MEMORY_WRITERS:
        module = vars(import_module(name))
        assert "pack_innermost_dim_as_hex_string" in module, f"{name} has changed"
        module["pack_innermost_dim_as_hex_string"] = hex_words


def hex_words(values: np.ndarray, datatype: Any, word_bits: int, *, prefix: str) -> np.ndarray:
    """A word for each run along the last axis, with the first value in the highest bits."""
    assert (values.clip(datatype.min(), datatype.max()) == values).all(), f"not all {datatype}"
    assert not prefix
    width = datatype.bitwidth()
    fields = values.astype(np.int64)[..., None] >> np.arange(width)[::-1]
    bits = (fields & 1).astype(np.uint8).reshape(-1, values.shape[-1] * width)
    nibbles = np.pad(bits, [(0, 0), (word_bits - bits.shape[1], 0)]).reshape(len(bits), -1, 4)
    digits = _HEX_DIGITS[np.packbits(nibbles, axis=2)[..., 0] >> 4]
    return digits.view(f"S{word_bits // 4}").astype(str).reshape(values.shape[:-1])
