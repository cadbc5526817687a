"""From a proven output folder to a bitstream and a board. Neither needs the data or the config."""

import shutil
import time
from os import PathLike
from pathlib import Path

from hwflow.basics.budget import Budget
from hwflow.basics.digest import folder_digests
from hwflow.basics.progress import Progress
from hwflow.flow.hardware import load_proven, rtl_digest
from hwflow.flow.output import BUNDLE, RESULTS, VIVADO, OutputFolder, Results
from hwflow.flow.publish import amend, complete_bundle
from hwflow.flow.result import Run
from hwflow.flow.stages import Facts, Stage, StageRunner
from hwflow.flow.terminal import observer_for
from hwflow.hardware.fit import check_fit
from hwflow.vivado.dependencies import find_dependencies
from hwflow.vivado.implementation import PRODUCTS, Implementation
from hwflow.vivado.installation import find_vivado
from hwflow.vivado.spec import VivadoSpec
from hwflow_board.bundle import CHECKSUMS, Bundle
from hwflow_board.errors import InputError

_VIVADO = Stage(
    "bitstream",
    "Build the bitstream with Vivado",
    "bitstream",
    ["hwflow.vivado", "hwflow.compiler", "hwflow.hardware", "hwflow.network"],
    ["finn-plus"],
)


def check_vivado(spec: VivadoSpec, docker: bool) -> None:
    """Called first, so that a missing tool is not found out after training."""
    from hwflow.vivado.container import check_image

    find_vivado(spec)
    if docker:
        check_image(spec.image)


def implement(runner: StageRunner, output: OutputFolder, spec: VivadoSpec, docker: bool) -> Results:
    results, build = load_proven(output)
    if docker:
        from hwflow.vivado.container import build_in_container

        with runner.observer.stage(f"{_VIVADO.title}, in Docker"):
            build_in_container(output.path, spec, output.log("docker"))
        return output.results("implementation")

    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.vivado.build import build_bitstream

        return build_bitstream(build, spec, folder, progress).section

    bundle = Bundle.open(output.path / BUNDLE)
    sources = spec.dependencies and _dependency_digests(spec.dependencies, build.design.board_name)
    inputs = [rtl_digest(build), build.design, find_vivado(spec).version, sources]
    made = Implementation.load(runner.obtain(_VIVADO, inputs, work).folder)
    check_fit(made.core, build.design.board, Budget(**results["budget"]), "Vivado")
    with amend(output, results) as (amended, folder):
        if amended.get("implementation") != made.section:
            amended.pop("board", None)
        amended["implementation"] = made.section
        amended["seconds"]["bitstream"] = runner.seconds["bitstream"]
        _copy(made.folder, list(PRODUCTS.values()), folder / VIVADO)
        _copy(bundle.folder, [*bundle.checksums, CHECKSUMS], folder / BUNDLE)
        complete_bundle(folder / BUNDLE, amended, folder / VIVADO)
    return output.results()


def deploy(
    folder: str | PathLike[str],
    board: str | None = None,
    *,
    virtual: bool = False,
    quiet: bool = False,
) -> Run:
    """Measure a run's bundle on USER@HOST, or on the virtual board, and add that to its results."""
    from hwflow.deployment.remote import measure_remote
    from hwflow.deployment.virtual import measure_virtual

    if virtual == bool(board):
        raise InputError(
            "Deploy needs one board, real or virtual.", "Give USER@HOST or --virtual, not both."
        )
    output, observer = OutputFolder.at(folder), observer_for(quiet)
    results, _ = load_proven(output)
    output.check_free([RESULTS])
    start = time.perf_counter()
    if board:
        # No progress bar: it would paint over ssh's questions.
        observer.note(f"Measuring on {board}.")
        measured = measure_remote(output.path, board)
    else:
        with observer.stage("Measure on the virtual board"):
            measured = measure_virtual(output.path, announce=observer.note)
    with amend(output, results) as (amended, _):
        amended |= measured
        amended["seconds"]["deploy"] = round(time.perf_counter() - start, 2)
    return Run(output.path, output.results())


def _dependency_digests(folder: Path, board: str) -> list[dict[str, str]]:
    """The user's own finn-hlslib and board files shape the DMAs and the processor's set-up."""
    found = map(folder_digests, find_dependencies(board, folder).values())
    return [{n: sha256 for n, sha256 in files.items() if ".git/" not in n} for files in found]


def _copy(source: Path, names: list[str], target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
