"""The Verilog round the core that can print each layer's output, and the reader of that print."""

import re

import numpy as np

from hwflow.compiler.build import Build


def bench_source(build: Build) -> str:
    taps = "\n".join(
        f"    if (core.{unit}_tvalid && core.{unit}_tready)"
        f' $display("layer {layer} %h", core.{unit}_tdata);'
        for layer, unit in enumerate(_last_units(build))
    )
    return f"""\
module bench (
  input  ap_clk, ap_rst_n, tracing,
  input  [{8 * build.input_stream.beat_bytes - 1}:0] s_axis_tdata,
  input  s_axis_tvalid,
  output s_axis_tready,
  output [{8 * build.output_stream.beat_bytes - 1}:0] m_axis_tdata,
  output m_axis_tvalid,
  input  m_axis_tready
);
  {build.top} core (.*);
  always @(posedge ap_clk) if (tracing && ap_rst_n) begin
{taps}
  end
endmodule
"""


def read_trace(build: Build, printed: str) -> list[np.ndarray]:
    """Each layer's outputs, (samples, neurons)."""
    layers = []
    for layer in range(len(build.design.layers)):
        beats = re.findall(rf"^layer {layer} (\w+)$", printed, re.MULTILINE)
        packed = np.frombuffer(b"".join(bytes.fromhex(beat)[::-1] for beat in beats), np.uint8)
        stream = build.layer_stream(layer)
        layers.append(stream.unpack(packed.reshape(-1, stream.sample_bytes)))
    return layers


def _last_units(build: Build) -> list[str]:
    computing = (unit for unit in build.units if unit.role in ("matrix", "thresholds"))
    return list({unit.layer: unit.name for unit in computing}.values())
