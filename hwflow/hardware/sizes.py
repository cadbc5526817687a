"""Arithmetic on sizes. A size is an integer, or an array of them to weigh many foldings at once."""

from typing import Any

import numpy as np

Sizes = Any


def ceil_div(size: Sizes, step: Sizes) -> Sizes:
    return -(-size // step)


def whole_bytes(bits: Sizes) -> Sizes:
    """In bits. FINN pads every stream's beat so."""
    return ceil_div(bits, 8) * 8


def address_bits(depth: Sizes) -> Sizes:
    """Verilog's $clog2."""
    return np.frexp(depth - 1)[1]
