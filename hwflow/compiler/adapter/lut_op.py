"""hwflow's LUT layer as a FINN custom op. Importing this module registers it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from finn.custom_op.fpgadataflow.matrixvectoractivation import MVAU
from finn.custom_op.fpgadataflow.rtl import register_custom_op
from finn.custom_op.fpgadataflow.rtlbackend import RTLBackend
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper

from hwflow.hardware.design import LayerFolding
from hwflow.hardware.lut_layer.verilog import write_layer
from hwflow.network.integer import Layer


@register_custom_op
class LutLayer_rtl(MVAU, RTLBackend):
    """To FINN's graph, a matrix unit with embedded weights and thresholds."""

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {**super().get_nodeattr_types(), "folding": ("s", True, "")}

    def generate_hdl(self, model: ModelWrapper, fpgapart: str, clk: float) -> None:
        folding = LayerFolding.from_json(json.loads(self.get_nodeattr("folding")))
        weights, *thresholds = map(model.get_initializer, self.onnx_node.input[1:])
        layer = Layer(
            weights.astype(np.int16),
            folding.weight_bits,
            thresholds[0].astype(np.int64) if thresholds else None,
        )
        folder, module = self.get_nodeattr("code_gen_dir_ipgen"), self.get_verilog_top_module_name()
        write_layer(folding, layer, module, Path(folder))
        self.set_nodeattr("gen_top_module", module)
        # With these set, FINN knows that there is nothing for HLS to do.
        self.set_nodeattr("ipgen_path", folder)
        self.set_nodeattr("ip_path", folder)

    def get_rtl_file_list(self, abspath: bool = False) -> list[str]:
        folder = self.get_nodeattr("code_gen_dir_ipgen") if abspath else ""
        return [str(Path(folder, f"{self.get_nodeattr('gen_top_module')}.v"))]

    def code_generation_ipi(self) -> list[str]:
        module, instance = self.get_nodeattr("gen_top_module"), self.onnx_node.name
        return [
            *(f"add_files -norecurse {file}" for file in self.get_rtl_file_list(abspath=True)),
            f"create_bd_cell -type module -reference {module} {instance}",
        ]


def become_lut_layer(node: NodeProto, folding: LayerFolding) -> None:
    """Specialise a generic MVAU node, whose thresholds are its third input if it has any."""
    node.op_type, node.domain = LutLayer_rtl.__name__, "finn.custom_op.fpgadataflow.rtl"
    operator = LutLayer_rtl(node)
    operator.set_nodeattr("mem_mode", "internal_embedded")
    operator.set_nodeattr("resType", "lut")
    operator.set_nodeattr("folding", json.dumps(asdict(folding)))
