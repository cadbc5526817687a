"""Generates a LUT layer: Verilog that depends on the folding alone, and its memory files."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from hwflow.hardware.design import LayerFolding
from hwflow.hardware.lut_layer import memory, pipeline
from hwflow.hardware.lut_layer.tree_verilog import tree_lines
from hwflow.hardware.sizes import whole_bytes
from hwflow.network.integer import Layer


def write_layer(folding: LayerFolding, padded: Layer, module: str, folder: Path) -> None:
    """Write `module`.v and its memory files. The Verilog names them by way of `folder`."""
    codes = memory.weight_codes(folding, padded.weights)
    files = memory.memory_files(folding, codes, memory.limits(folding, padded))
    files[f"{module}.v"] = layer_verilog(folding, module, folder)
    for name, text in files.items():
        (folder / name).write_text(text)


def layer_verilog(folding: LayerFolding, module: str, memory_folder: Path) -> str:
    template = Path(__file__).with_name("layer.v.j2").read_text()
    tree = pipeline.tree_of(folding)
    return Template(
        template, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    ).render(
        folding=folding,
        module=module,
        input_stream_bits=whole_bytes(folding.simd * folding.input_bits),
        output_stream_bits=whole_bytes(folding.pe * folding.output_bits),
        weights_file=_escaped(memory_folder / memory.WEIGHTS_FILE),
        limits_file=_escaped(memory_folder / memory.LIMITS_FILE),
        block_ram=pipeline.uses_block_ram(folding),
        sum_bits=memory.sum_bits(folding),
        limits=memory.limits_per_neuron(folding),
        total_cycles=pipeline.total_cycles(folding),
        sum_cycles=pipeline.sum_cycles(folding),
        slot_bits=pipeline.buffer_beats(folding).bit_length() - 1,
        planes=_planes(folding.simd, folding.input_bits),
        tree=tree_lines(tree, folding.simd, folding.input_bits, folding.weight_bits),
    )


def _escaped(path: Path) -> str:
    return path.as_posix().replace("\\", "\\\\").replace('"', '\\"')


def _planes(lanes: int, bits: int) -> str:
    """The input beat with its lanes' lowest bits together, then their next bits."""
    order = [f"inputs[{lane * bits + bit}]" for bit in range(bits) for lane in range(lanes)][::-1]
    rows = [", ".join(order[start : start + 7]) for start in range(0, len(order), 7)]
    return "{\n        " + ",\n        ".join(rows) + "\n    }"
