"""The child program that writes FINN's graph, RTL and memory files into the current folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from finn.util.settings import get_settings
from qonnx.custom_op.registry import getCustomOp

from hwflow.compiler.adapter.graph import dataflow_graph, units
from hwflow.compiler.adapter.workarounds import write_memories_exactly
from hwflow.compiler.build import GRAPH, Unit
from hwflow.hardware.design import Design
from hwflow.network.integer import IntegerNetwork

_MEMSTREAM = ("axi/hdl/axilite.sv", "memstream/hdl/memstream.sv", "memstream/hdl/memstream_axi.sv")
_FIFO_SIZING_ONLY = "fifo_gauge.sv"


def main(network_file: str, design_file: str, listing_file: str) -> None:
    write_memories_exactly()
    design = Design.from_json(json.loads(Path(design_file).read_bytes()))
    listing = _generate(IntegerNetwork.load(Path(network_file)), design)
    Path(listing_file).write_text(json.dumps(listing))


def _generate(padded: IntegerNetwork, design: Design) -> dict[str, Any]:
    """Write the files. Returns the units, the sources written, and FINN's library sources."""
    model = dataflow_graph(padded, design)
    found: list[Unit] = []
    sources: list[Path] = []
    for node, layer, role in units(model):
        operator, folder = getCustomOp(node), Path(node.name)
        _write_node(operator, model, design, folder)
        files = [Path(file) for file in operator.get_rtl_file_list(abspath=True)]
        for wrapper in folder.glob("*_memstream_wrapper.v"):
            bits = operator.get_instream_width_padded(1)
            found.append(Unit(layer, "weights", wrapper.stem, str(wrapper), bits))
            sources += [wrapper, *(Path(get_settings().finn_rtllib, name) for name in _MEMSTREAM)]
        module = operator.get_nodeattr("gen_top_module")
        wrapper = next(file for file in files if file.stem in (module, f"{module}_wrapper"))
        bits = operator.get_outstream_width_padded()
        found.append(Unit(layer, role, module, str(wrapper), bits))
        sources += files
    model.save(GRAPH)
    used = [path for path in dict.fromkeys(sources) if path.name != _FIFO_SIZING_ONLY]
    return {
        "units": [asdict(unit) for unit in found],
        "generated": [str(path) for path in used if not path.is_absolute()],
        "library": [str(path) for path in used if path.is_absolute()],
    }


def _write_node(operator: Any, model: Any, design: Design, folder: Path) -> None:
    """FINN's PrepareIP, but into a fixed, relative folder, so that the build can move."""
    folder.mkdir()
    operator.set_nodeattr("code_gen_dir_ipgen", str(folder))
    operator.code_generation_ipgen(model, design.board.part, 1000 / design.clock_mhz)
    for wrapper in folder.glob("*.v"):
        wrapper.write_text(wrapper.read_text().replace('"./', f'"{folder}/'))
    (folder / "input_1.npy").unlink(missing_ok=True)  # for FINN's own simulator
