"""Runs the bitstream build in hwflow's Docker image, with the host's Vivado mounted."""

import csv
import io
import os
import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from hwflow.basics.process import run_tool
from hwflow.basics.store import cache_folder
from hwflow.vivado.installation import find_vivado
from hwflow.vivado.spec import VivadoSpec
from hwflow_board.errors import InputError, ToolError

_LICENCE_SETTINGS = ("XILINXD_LICENSE_FILE", "LM_LICENSE_FILE")


def check_image(image: str) -> None:
    """The image must be here already: Docker would pull a stranger's of the same name."""
    if shutil.which("docker") is None:
        raise InputError("--docker needs Docker, which is not on the PATH.", "Install Docker.")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            inspect = ["docker", "image", "inspect", "--", image]
            run_tool("docker", inspect, log=Path(scratch, "log"), timeout_s=60)
        except ToolError as error:
            raise InputError(
                f"The image {image} is not at hand: {error.cause}",
                f"In hwflow's repository, run: docker build -f docker/Dockerfile -t {image} .",
            ) from error


def build_in_container(run: Path, spec: VivadoSpec, log: Path) -> None:
    """Run `hwflow bitstream` on an output folder, as the calling user."""
    vivado, name = find_vivado(spec), f"hwflow-{uuid.uuid4().hex[:12]}"
    cache, scratch = cache_folder() / "docker", Path(tempfile.gettempdir()).resolve()
    cache.mkdir(parents=True, exist_ok=True)
    licences, licence_paths = _licences()
    env = {"HWFLOW_CACHE": cache, "TMPDIR": scratch, "XILINX_HLS": vivado.hls_folder, **licences}
    # Vivado's scripts reach into the products beside it, so its whole installation is mounted.
    tools = filter(None, (vivado.folder.parent.parent, vivado.hls_folder, spec.dependencies))
    modes: dict[Path, tuple[str, ...]] = dict.fromkeys((*tools, *licence_paths), ("readonly",))
    modes |= dict.fromkeys((run.resolve(), cache, scratch), ())
    settings = {**spec.model_dump(exclude_none=True, exclude={"image"}), "path": vivado.folder}
    command = [
        *("docker", "run", "--rm", "--init", "--pull=never", f"--name={name}"),
        f"--user={os.getuid()}:{os.getgid()}",
        # A licence is tied to the host's network address, or served over its network.
        "--network=host",
        # As in FINN's own container: without it, Vivado's licence check crashes under Docker.
        "--env=LD_PRELOAD=/lib/x86_64-linux-gnu/libudev.so.1",
        *(_mount(path, *flags) for path, flags in modes.items() if path.exists()),
        *(f"--env={key}={value}" for key, value in env.items()),
        *("--", spec.image, "bitstream", str(run.resolve())),
        *(f"--set=vivado.{key}={value}" for key, value in settings.items()),
    ]
    try:
        run_tool("docker", command, log=log, timeout_s=3600 * (spec.timeout_hours + 1))
    except BaseException:
        # Ending Docker's client leaves its container running.
        with suppress(ToolError):
            run_tool("docker", ["docker", "kill", name], log=log.with_suffix(".kill"), timeout_s=60)
        raise


def _licences() -> tuple[dict[str, str], list[Path]]:
    """The settings that name the user's licences, and the paths among them."""
    named = {key: os.environ.get(key, "").split(":") for key in _LICENCE_SETTINGS}
    # Vivado looks here unasked, but the container has another home.
    named["XILINXD_LICENSE_FILE"].append(str(Path.home() / ".Xilinx"))
    settings = {key: ":".join(filter(None, parts)) for key, parts in named.items() if any(parts)}
    # The others are servers, as port@host.
    return settings, [Path(part) for parts in named.values() for part in parts if part[:1] == "/"]


def _mount(path: Path, *flags: str) -> str:
    """Each folder keeps its path, so that the paths in messages hold on the host too."""
    # Docker reads the option as a line of CSV, so a comma or a quote in a path needs quoting.
    line, fields = io.StringIO(), ["type=bind", f"source={path}", f"target={path}", *flags]
    csv.writer(line, lineterminator="").writerow(fields)
    return f"--mount={line.getvalue()}"
