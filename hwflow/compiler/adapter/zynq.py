"""The child program that gives a compiled graph, as it is, to FINN's ZynqBuild."""

import json
import multiprocessing
from functools import partial
from pathlib import Path
from typing import Any

from finn.transformation.fpgadataflow import create_stitched_ip, make_zynq_proj
from finn.util import hls
from finn.util.exception import FINNError
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

import hwflow.compiler.adapter.lut_op  # noqa: F401 (importing it registers the operator)
from hwflow.basics.process import run_tool
from hwflow.compiler.build import GRAPH, Build
from hwflow_board.errors import HwflowError

_FINN_BOARD_NAMES = {"KV260": "KV260_SOM"}
_RUN = "finn_zynq_link.runs/impl_1"
_HANDOFF = "finn_zynq_link.gen/sources_1/bd/top/hw_handoff/top.hwh"
# The modules that start a tool, and what it must leave beside its script.
_CALLERS: dict[Any, tuple[str, list[str]]] = {
    hls: ("Vitis HLS", []),
    create_stitched_ip: ("Vivado", ["ip/component.xml"]),
    make_zynq_proj: ("Vivado", [f"{_RUN}/top_wrapper.bit", _HANDOFF]),
}


def main(hardware: str, listing_file: str, timeout_s: str) -> None:
    multiprocessing.set_start_method("fork")  # so that FINN's workers inherit the next line
    _check_every_tool(float(timeout_s))
    try:
        listing = _zynq_build(Build.load(Path(hardware)), Path.cwd())
    except HwflowError as error:
        listing = {"cause": error.cause, "remedy": error.remedy}
    except FINNError as error:
        listing = {"cause": f"FINN failed: {error}", "remedy": f"The logs are in {Path.cwd()}"}
    Path(listing_file).write_text(json.dumps(listing))


def _zynq_build(build: Build, scratch: Path) -> dict[str, str]:
    """Returns the paths of the products, and of the script that packaged the core."""
    model = ModelWrapper(str(build.folder / GRAPH))
    for node in model.graph.node:
        # FINN generates a node's code again, without a word, unless its folder exists.
        for attribute in ("code_gen_dir_ipgen", "ipgen_path", "ip_path"):
            getCustomOp(node).set_nodeattr(attribute, str(build.folder / node.name))
    board = _FINN_BOARD_NAMES.get(build.design.board_name, build.design.board_name)
    # FINN truncates the clock that it gets back from the period: 150 MHz must not become 149.
    period_ns = 1000 / (build.design.clock_mhz + 1e-9)
    model = model.transform(
        make_zynq_proj.ZynqBuild(board, period_ns, partition_model_dir=scratch / "partitions")
    )
    _input_dma, partition, _output_dma = model.graph.node
    core = ModelWrapper(getCustomOp(partition).get_nodeattr("model"))
    reports = Path(model.get_metadata_prop("vivado_pynq_proj"), _RUN)
    return {
        "core_script": f"{core.get_metadata_prop('vivado_stitch_proj')}/make_project.tcl",
        "bitstream": model.get_metadata_prop("bitfile"),
        "handoff": model.get_metadata_prop("hw_handoff"),
        "utilisation": model.get_metadata_prop("vivado_synth_rpt"),
        "timing": str(reports / "top_wrapper_timing_summary_routed.rpt"),
        "power": str(reports / "top_wrapper_power_routed.rpt"),
    }


def _check_every_tool(timeout_s: float) -> None:
    """FINN's scripts end with `cd`, which hides Vivado's exit status, and it keeps no log."""
    for module, (tool, products) in _CALLERS.items():
        assert "launch_process_helper" in vars(module), f"{module.__name__} has changed"
        module.launch_process_helper = partial(_run_script, tool, products, timeout_s)


def _run_script(
    tool: str, products: list[str], timeout_s: float, command: list[str], print_stdout: bool
) -> None:
    shell, script = command[0], Path(command[1])
    run_tool(
        tool,
        [shell, "-e", script],
        log=script.with_suffix(".log"),
        timeout_s=timeout_s,
        products=[script.parent / product for product in products],
    )
