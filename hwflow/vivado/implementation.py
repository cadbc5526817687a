"""What a bitstream build leaves: the files for the board, and Vivado's figures."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hwflow.basics.boards import Resources

PRODUCTS = {
    "bitstream": "accelerator.bit",
    "handoff": "accelerator.hwh",
    "utilisation": "utilisation.xml",
    "timing": "timing.rpt",
    "power": "power.rpt",
}
_SECTION = "implementation.json"


@dataclass(frozen=True)
class Implementation:
    folder: Path
    section: dict[str, Any]  # of results.json; its counts include the DMAs and the interconnect

    @property
    def bitstream(self) -> Path:
        return self.folder / PRODUCTS["bitstream"]

    @property
    def handoff(self) -> Path:
        return self.folder / PRODUCTS["handoff"]

    @property
    def core(self) -> Resources:
        """The part that `[budget]` limits, and that the estimate and Yosys count."""
        return Resources(**self.section["core"])

    def save(self) -> None:
        (self.folder / _SECTION).write_text(json.dumps(self.section, indent=1))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder, json.loads((folder / _SECTION).read_bytes()))
