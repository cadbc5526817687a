"""Where each weight and threshold lies in a build's memory files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hwflow.compiler.build import unit_name
from hwflow.hardware.design import Design
from hwflow.hardware.lut_layer.memory import Place, limit_place, weight_place


@dataclass(frozen=True)
class Cell:
    """Some bits of one word. A memory file has a word on each line, in hexadecimal."""

    file: str  # relative to the build's folder
    word: int
    positions: Sequence[int]  # of the value's bits in the word, lowest bit first

    def read(self, folder: Path) -> int:
        """The stored bits, as an unsigned number."""
        word = int((folder / self.file).read_text().split()[self.word], 16)
        return sum((word >> position & 1) << bit for bit, position in enumerate(self.positions))

    def flip(self, folder: Path, bit: int) -> None:
        """Invert one of the value's bits; 0 is its lowest."""
        path = folder / self.file
        words = path.read_text().split()
        old = words[self.word]
        words[self.word] = f"{int(old, 16) ^ 1 << self.positions[bit]:0{len(old)}x}"
        path.write_text("\n".join(words) + "\n")


def weight_cell(design: Design, layer: int, input_index: int, neuron: int) -> Cell:
    folding = design.layers[layer]
    if folding.kind == "lut":
        return _lut_cell(layer, weight_place(folding, input_index, neuron))
    beat, simd_lane = divmod(input_index, folding.simd)
    turn, pe_lane = divmod(neuron, folding.pe)
    lowest = (pe_lane * folding.simd + simd_lane) * folding.weight_bits
    return Cell(
        f"{unit_name(layer, 'matrix')}/memblock.dat",
        turn * folding.input_beats + beat,
        range(lowest, lowest + folding.weight_bits),
    )


def threshold_cell(design: Design, layer: int, neuron: int, index: int) -> Cell:
    """In a LUT layer, the limit that stands for the threshold."""
    folding, name = design.layers[layer], unit_name(layer, "thresholds")
    if folding.kind == "lut":
        return _lut_cell(layer, limit_place(folding, neuron, index))
    # FINN searches a neuron's thresholds by bisection, with a memory for each step and lane.
    turn, lane = divmod(neuron, folding.output_lanes)
    rank = index + 1
    later_steps = (rank & -rank).bit_length() - 1
    step = folding.output_bits - 1 - later_steps
    return Cell(
        f"{name}/{name}_threshs_{lane}_{step}.dat",
        (turn << step) + (rank >> later_steps + 1),
        range(folding.accumulator_bits),
    )


def _lut_cell(layer: int, place: Place) -> Cell:
    return Cell(f"{unit_name(layer, 'matrix')}/{place.file}", place.word, place.positions)
