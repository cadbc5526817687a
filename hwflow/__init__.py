"""From a data set and a neuron budget to a proven FPGA accelerator.

Each command is a function here, such as `hwflow.run("mnist.toml")`.
"""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command line starts at once.
_API = {
    "hwflow.flow.commands": ("run", "search", "train", "compile", "synth", "bitstream", "faults"),
    "hwflow.flow.device": ("deploy",),
    "hwflow.flow.predict": ("predict",),
    "hwflow.flow.report": ("report",),
    "hwflow.flow.cache": ("cache",),
    "hwflow.flow.doctor": ("doctor",),
    "hwflow.flow.result": ("Run",),
    "hwflow.config.starter": ("init",),
    "hwflow.basics.topology": ("topology",),
    "hwflow_board.errors": ("HwflowError", "InputError", "ToolError", "CheckError"),
}
_HOMES = {name: module for module, names in _API.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hwflow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
