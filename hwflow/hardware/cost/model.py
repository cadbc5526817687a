"""Turns units into resources. A cost is an array whose last axis is LUT, FF, BRAM18 and DSP."""

import json
from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np

from hwflow.hardware.cost import units
from hwflow.hardware.cost.units import Unit
from hwflow.hardware.design import Design, LayerFolding
from hwflow.hardware.sizes import Sizes

CALIBRATION = Path(__file__).with_name("calibration.json")


def layer_units(family: str, layer: LayerFolding) -> dict[str, Unit]:
    """A layer's units by role, but for those of its link to the next layer."""
    found = {"fifo": units.fifo(family, layer.fifo_depth, layer.simd * layer.input_bits)}
    if layer.kind == "lut":
        return {**found, "matrix": units.lut_matrix(layer)}
    found["weights"] = units.weights(layer)
    found["matrix"] = units.dsp_matrix(family, layer)
    if layer.threshold_pe is not None:
        sum_bits = layer.accumulator_bits
        found["sums_converter"] = units.converter(layer.pe, layer.threshold_pe, sum_bits)
        found["thresholds"] = units.thresholds(layer)
    return found


def design_units(design: Design) -> list[dict[str, Unit]]:
    """Each layer's units by role."""
    family = design.board.family
    found = [layer_units(family, layer) for layer in design.layers]
    for roles, layer, following in zip(found, design.layers, design.layers[1:], strict=False):
        lanes, bits = layer.output_lanes, layer.output_bits
        roles["output_fifo"] = units.fifo(family, layer.output_fifo_depth, lanes * bits)
        roles["converter"] = units.converter(lanes, following.simd, bits)
    return found


def total_cost(family: str, parts: Collection[Unit]) -> np.ndarray:
    rates = _calibration()[family]
    columns = (
        sum(_weigh(unit.lut, rates[unit.module]["lut"]) for unit in parts),
        sum(_weigh(unit.ff, rates[unit.module]["ff"]) for unit in parts),
        sum(unit.bram18 for unit in parts),
        sum(unit.dsp for unit in parts),
    )
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def _weigh(terms: dict[str, Sizes], rates: dict[str, float]) -> Sizes:
    return sum(rates[name] * count for name, count in terms.items())


@cache
def _calibration() -> dict[str, dict[str, dict[str, dict[str, float]]]]:
    return json.loads(CALIBRATION.read_text())
