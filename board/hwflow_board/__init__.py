"""The board runtime. It needs NumPy, and pynq on a device."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 - a bundle is copied to a board, not installed
    sys.exit("error: hwflow_board needs Python 3.10 or newer.\nUse a PYNQ image of 3.0 or newer.")


def __getattr__(name: str) -> type:
    """`from hwflow_board import Accelerator`, without making the errors wait for NumPy."""
    if name != "Accelerator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hwflow_board.accelerator import Accelerator

    return Accelerator
