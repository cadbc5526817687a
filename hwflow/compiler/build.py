"""A compiled accelerator: a folder of RTL and memory files that can be moved or copied."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

from hwflow.basics.digest import file_digest
from hwflow.hardware.design import Design
from hwflow_board.errors import InputError
from hwflow_board.packing import StreamFormat

Role = Literal[
    "fifo", "weights", "matrix", "sums_converter", "thresholds", "output_fifo", "converter"
]

GRAPH = "finn.onnx"
LIBRARY = "library"
_INDEX = "build.json"


def unit_name(layer: int, role: Role) -> str:
    return f"layer{layer}_{role}"


@dataclass(frozen=True)
class Unit:
    """An instance in the top level. Weights feed their matrix unit; all others form one chain."""

    layer: int
    role: Role
    module: str  # as FINN generated it
    source: str  # the file that defines `module`
    output_bits: int  # of one beat, padded to whole bytes

    @property
    def name(self) -> str:
        return unit_name(self.layer, self.role)

    @property
    def shell(self) -> str:
        """The module round `module` that has only a clock, a reset and streams."""
        return f"{self.name}_shell"


@dataclass(frozen=True)
class Build:
    """The RTL opens its memory files by relative path, so tools must run inside `folder`."""

    top: ClassVar[str] = "hwflow_core"

    folder: Path
    design: Design
    units: tuple[Unit, ...]
    sources: tuple[str, ...]  # relative to `folder`, in the order to compile them

    @property
    def memory_files(self) -> tuple[str, ...]:
        paths = self.folder.glob("*/*.dat")
        return tuple(sorted(path.relative_to(self.folder).as_posix() for path in paths))

    @property
    def input_stream(self) -> StreamFormat:
        first = self.design.layers[0]
        return StreamFormat(first.shape.inputs, first.inputs, first.input_bits, first.simd, False)

    @property
    def output_stream(self) -> StreamFormat:
        return self.layer_stream(len(self.design.layers) - 1)

    def layer_stream(self, index: int) -> StreamFormat:
        """What a layer sends on, before any converter."""
        layer = self.design.layers[index]
        sums = layer.shape.activation_bits is None
        return StreamFormat(
            layer.shape.outputs, layer.outputs, layer.output_bits, layer.output_lanes, signed=sums
        )

    def save(self) -> None:
        index = {
            "design": self.design.to_json(),
            "units": [asdict(unit) for unit in self.units],
            "sources": self.sources,
            "hashes": {
                name: file_digest(self.folder / name)
                for name in (GRAPH, *self.sources, *self.memory_files)
            },
        }
        (self.folder / _INDEX).write_text(json.dumps(index, indent=1))

    def compiled_hashes(self) -> dict[str, str]:
        """The SHA-256 of each file as it was compiled, by relative path."""
        return dict(json.loads((self.folder / _INDEX).read_bytes())["hashes"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            index = json.loads((folder / _INDEX).read_bytes())
            units = tuple(Unit(**unit) for unit in index["units"])
            design = Design.from_json(index["design"])
            return cls(folder.absolute(), design, units, tuple(index["sources"]))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{folder} holds no compiled accelerator: its {_INDEX} is missing or damaged.",
                "Run hwflow compile, or copy the whole output folder again.",
            ) from error
