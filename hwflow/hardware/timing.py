"""Cycles: of the buses, of each unit, and of one sample on its way through the core."""

import numpy as np

from hwflow.basics.shape import NetworkShape
from hwflow.hardware.design import Design, LayerFolding
from hwflow.hardware.lut_layer import pipeline as lut_pipeline
from hwflow.hardware.sizes import Sizes, address_bits, ceil_div, whole_bytes

_FIFO_CYCLES = 2


def port_cycles(port_bits: int, shape: NetworkShape) -> int:
    """The fewest in which a sample can cross the memory port, however it is folded."""
    return int(ceil_div(shape.layers[0].inputs * shape.layers[0].input_bits, port_bits))


def dma_widths(port_bits: int, values: Sizes, lanes: Sizes, bits: Sizes) -> tuple[Sizes, Sizes]:
    """The bits of a stream's beat and of its bus.

    FINN pads each beat to whole bytes, and narrows the bus until its width divides a sample.
    """
    beat_bits = whole_bytes(lanes * bits)
    return beat_bits, np.gcd(values // lanes * beat_bits, port_bits)


def bus_beats(port_bits: int, values: Sizes, lanes: Sizes, bits: Sizes) -> Sizes:
    beat_bits, bus_bits = dma_widths(port_bits, values, lanes, bits)
    return values // lanes * beat_bits // bus_bits


def converter_cycles(values: Sizes, lanes_in: Sizes, lanes_out: Sizes) -> Sizes:
    """FINN's converter reads and writes at once only when it holds exactly one output beat."""
    common = np.gcd(lanes_in, lanes_out)
    return values // np.lcm(lanes_in, lanes_out) * ((lanes_in + lanes_out) // common - 1)


def fifo_depth(beats: Sizes) -> Sizes:
    """A whole sample and the FIFO's own delay: a matrix unit reads and writes in bursts."""
    return beats + _FIFO_CYCLES


def drain_cycles(layer: LayerFolding) -> Sizes:
    """From a layer's first output to its last: the part of the latency that folding decides."""
    if layer.kind == "lut":
        return layer.cycles
    return (layer.passes - 1) * layer.input_beats + layer.pe // layer.output_lanes


def bus_cycles(design: Design) -> dict[str, int]:
    """The beats of each DMA for one sample."""
    port_bits, first, last = design.board.port_bits, design.layers[0], design.layers[-1]
    return {
        "input": int(bus_beats(port_bits, first.inputs, first.simd, first.input_bits)),
        "output": int(bus_beats(port_bits, last.outputs, last.output_lanes, last.output_bits)),
    }


def layer_cycles(design: Design) -> list[int]:
    """For each sample: the matrix unit, or the converter to the next layer if that is slower."""
    lanes = [layer.simd for layer in design.layers[1:]] + [design.layers[-1].output_lanes]
    return [
        max(layer.cycles, int(converter_cycles(layer.outputs, layer.output_lanes, lanes_out)))
        for layer, lanes_out in zip(design.layers, lanes, strict=True)
    ]


def latency_cycles(design: Design) -> int:
    """From a sample's first beat to its last score, in an empty core."""
    lanes = design.layers[0].simd
    arrivals = np.arange(design.layers[0].input_beats)
    for layer in design.layers:
        arrivals = _convert(arrivals, lanes, layer.simd)
        arrivals += _FIFO_CYCLES if layer.fifo_depth else 0
        arrivals = (_through_luts if layer.kind == "lut" else _through_dsps)(layer, arrivals)
        arrivals += _FIFO_CYCLES if layer.output_fifo_depth else 0
        lanes = layer.output_lanes
    return int(arrivals[-1]) + 1


def _through_luts(layer: LayerFolding, arrivals: np.ndarray) -> np.ndarray:
    """It makes every pass over one input beat before it takes the next."""
    last_read = _pace(arrivals, layer.passes)[-1]
    return last_read + lut_pipeline.latency_cycles(layer) + np.arange(layer.passes)


def _through_dsps(layer: LayerFolding, arrivals: np.ndarray) -> np.ndarray:
    """It makes its first pass as the input comes, and replays the input for the others."""
    replay = 2 if layer.passes > 1 else 0
    pipeline = max(int(address_bits(layer.simd)), 1) + 6
    sums = arrivals[-1] + replay + pipeline + layer.input_beats * np.arange(layer.passes)
    if layer.threshold_pe is None:
        return sums
    return _convert(sums, layer.pe, layer.threshold_pe) + 2 * layer.output_bits + 2


def _convert(arrivals: np.ndarray, lanes_in: int, lanes_out: int) -> np.ndarray:
    """When each beat leaves a converter: after its last value came, and one beat a cycle."""
    if lanes_in == lanes_out:
        return arrivals
    beats = np.arange(len(arrivals) * lanes_in // lanes_out)
    return _pace(arrivals[((beats + 1) * lanes_out - 1) // lanes_in] + 1, 1)


def _pace(arrivals: np.ndarray, gap: int) -> np.ndarray:
    """When each beat is taken by a unit that needs `gap` cycles for one."""
    earliest = gap * np.arange(len(arrivals))
    return np.maximum.accumulate(arrivals - earliest) + earliest
