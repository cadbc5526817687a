"""Designs folded by hand, so that tests choose the RTL they exercise."""

from math import lcm

from hwflow.hardware.design import Design, LayerFolding, accumulator_bits, stored_bits


def fold(shape, foldings, board="Pynq-Z2", clock_mhz=100, kind="dsp", **options):
    """`foldings` has each layer's (pe, simd) or (pe, simd, threshold_pe); widths are padded."""
    pes, simds = [1, *(f[0] for f in foldings)], [*(f[1] for f in foldings), 1]
    steps = map(lcm, pes, simds)
    widths = [-(-width // step) * step for width, step in zip(shape.widths, steps, strict=True)]
    layers = []
    for index, (layer, (pe, simd, *lanes)) in enumerate(zip(shape.layers, foldings, strict=True)):
        if layer.activation_bits:
            bits, threshold_pe = stored_bits(kind, layer.activation_bits), (*lanes, pe)[0]
        else:
            bits, threshold_pe = accumulator_bits(kind, layer), None
        inputs, outputs = widths[index : index + 2]
        layers.append(
            LayerFolding(layer, kind, inputs, outputs, pe, simd, bits, threshold_pe, **options)
        )
    return Design(board, clock_mhz, tuple(layers))
