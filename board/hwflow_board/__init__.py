"""The board runtime. It needs NumPy, and pynq on a device."""


def __getattr__(name: str) -> type:
    """`from hwflow_board import Accelerator`, without making the errors wait for NumPy."""
    if name != "Accelerator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hwflow_board.accelerator import Accelerator

    return Accelerator
