"""From a compiled build to a bitstream, through FINN's ZynqBuild."""

import json
import re
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from hwflow.basics.digest import file_digest
from hwflow.basics.progress import Progress, silent
from hwflow.compiler.build import Build
from hwflow.compiler.child import run_adapter
from hwflow.vivado import reports
from hwflow.vivado.dependencies import find_dependencies
from hwflow.vivado.implementation import PRODUCTS, Implementation
from hwflow.vivado.installation import find_vivado
from hwflow.vivado.sources import check_as_simulated, check_unchanged, stage_build, stage_finn
from hwflow.vivado.spec import VivadoSpec
from hwflow_board.errors import CheckError, InputError, ToolError


def build_bitstream(
    build: Build, spec: VivadoSpec, folder: Path, progress: Progress = silent
) -> Implementation:
    """Fill `folder` with the .bit, the .hwh and the reports. A failed build keeps its project."""
    vivado = find_vivado(spec)
    check_unchanged(build)
    root = _temporary_root()
    progress(0, 2, "finn-hlslib and board files")
    dependencies = find_dependencies(build.design.board_name, spec.dependencies)
    scratch = Path(tempfile.mkdtemp(prefix="hwflow-vivado-", dir=root))
    progress(1, 2, f"Vivado {vivado.version}, in {scratch}")
    staged = scratch / "hardware"
    stage_build(build, staged)
    env = vivado.environment | stage_finn(dependencies, scratch)
    made = _zynq_build(staged, env, spec, scratch)
    for product in ("bitstream", "handoff"):
        if not made[product].stat().st_size:
            raise ToolError(f"Vivado left {made[product]} empty.", "Check the disk's free space.")
    section = {
        **asdict(reports.read_utilisation(made["utilisation"], reports.WHOLE_DESIGN)),
        "core": asdict(reports.read_utilisation(made["utilisation"], reports.CORE)),
        **asdict(_met_timing(made["timing"], build.design.clock_mhz)),
        "power_w": reports.read_power_w(made["power"]),
        "vivado": vivado.version,
        "files_as_simulated": check_as_simulated(build, staged, made["core_script"]),
        "bitstream_sha256": file_digest(made["bitstream"]),
        "handoff_sha256": file_digest(made["handoff"]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for product, name in PRODUCTS.items():
        shutil.copyfile(made[product], folder / name)
    implementation = Implementation(folder, section)
    implementation.save()
    shutil.rmtree(scratch)
    progress(2, 2, "")
    return implementation


def _temporary_root() -> Path:
    """FINN writes paths into Tcl and shell scripts unquoted, so none of the user's reach it."""
    root = Path(tempfile.gettempdir()).resolve()
    if not re.fullmatch(r"[\w./-]+", str(root), re.ASCII):
        raise InputError(
            f"FINN cannot build in {root}: its scripts break on spaces and special characters.",
            "Set TMPDIR to a folder with a plain name and a few GB free.",
        )
    return root


def _zynq_build(
    staged: Path, env: dict[str, str], spec: VivadoSpec, scratch: Path
) -> dict[str, Path]:
    listing_file, timeout_s = scratch / "listing.json", 3600 * spec.timeout_hours
    run_adapter(
        "zynq",
        [staged, listing_file, str(timeout_s)],
        scratch=scratch,
        cwd=scratch,
        log=scratch / "finn.log",
        timeout_s=timeout_s + 600,  # so that a hung tool is named by its own deadline first
        products=[listing_file],
        env=env | {"NUM_DEFAULT_WORKERS": str(spec.jobs)},
    )
    listing = json.loads(listing_file.read_bytes())
    if "cause" in listing:
        raise ToolError(listing["cause"], listing["remedy"])
    return {name: Path(path) for name, path in listing.items()}


def _met_timing(report: Path, clock_mhz: float) -> reports.Slack:
    slack = reports.read_slack(report)
    if (worst_ns := min(asdict(slack).values())) < 0:
        safe_mhz = int(1000 / (1000 / clock_mhz - worst_ns))
        # A slower clock cures no hold failure.
        remedy = "Change target.fps" if slack.whs_ns < 0 else f"Set target.clock_mhz to {safe_mhz}"
        raise CheckError(
            f"The design misses timing at {clock_mhz:g} MHz by {-worst_ns:g} ns, so its bitstream "
            "could give wrong scores.",
            f"{remedy} and build again. The failing paths are in {report}",
        )
    return slack
