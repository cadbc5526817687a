"""The virtual board: the real runtime and the real pynq, with the simulated RTL as the FPGA."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from jinja2 import Template

from hwflow.basics.boards import BOARDS
from hwflow.basics.toolchain import Announce
from hwflow.compiler.build import Build
from hwflow.deployment.answer import RUNTIME, ask_runtime, deploy_log
from hwflow.deployment.bundle import add_bitstream
from hwflow.deployment.environment import virtual_environment
from hwflow.simulation.simulator import Simulator
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.bundle import Bundle
from hwflow_board.handoff import PLACEHOLDER


def measure_virtual(run: Path, announce: Announce = None) -> dict[str, Any]:
    """Measure an output folder's bundle. Returns {"virtual_board": section}."""
    bundle = Bundle.open(run / "bundle")
    simulator = obtain_simulator(Build.load(run / "hardware"))
    environment = virtual_environment(BOARDS[bundle.manifest.board], announce)
    with tempfile.TemporaryDirectory() as scratch:
        # The placeholders go into a copy: the user's bundle never holds one.
        copy = shutil.copytree(bundle.folder, Path(scratch, "bundle"))
        add_placeholders(copy, simulator)
        log = deploy_log(run)
        return ask_runtime("The virtual board", RUNTIME, log, cwd=copy, env=environment)


def add_placeholders(folder: Path, simulator: Simulator) -> None:
    """Give a bundle a .bit that names the simulator, and a .hwh that pynq can read."""
    manifest, build = Bundle.open(folder).manifest, simulator.build
    core = {
        "kind": PLACEHOLDER.decode(),
        "command": simulator.command(),
        "folder": str(build.folder),
        "clock_mhz": build.design.clock_mhz,
        "input_bytes": build.input_stream.sample_bytes,
        "output_bytes": build.output_stream.sample_bytes,
    }
    template = Template(Path(__file__).with_name("placeholder.hwh.j2").read_text(), autoescape=True)
    with tempfile.TemporaryDirectory() as scratch:
        bitstream, handoff = Path(scratch, "bit"), Path(scratch, "hwh")
        bitstream.write_text(json.dumps(core))
        board = BOARDS[manifest.board]
        handoff.write_text(template.render(mark=core["kind"], board=board, manifest=manifest))
        add_bitstream(folder, bitstream, handoff)
