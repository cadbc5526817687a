"""The stages from an integer network to RTL that is proven, counted and tried under upsets."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from hwflow.basics.background import in_background
from hwflow.basics.budget import Budget
from hwflow.basics.digest import digest, folder_digests
from hwflow.basics.progress import Progress
from hwflow.basics.shape import NetworkShape
from hwflow.basics.toolchain import find_tool
from hwflow.compiler.build import Build
from hwflow.flow.output import DESIGN, HARDWARE, SCORES, OutputFolder, Results
from hwflow.flow.stages import Facts, Product, Stage, StageRunner
from hwflow.hardware.design import Design
from hwflow.hardware.spec import TargetSpec
from hwflow.network.integer import IntegerNetwork
from hwflow.radiation.spec import FaultSpec
from hwflow_board.accelerator import Accelerator
from hwflow_board.errors import InputError
from hwflow_board.manifest import Manifest
from hwflow_board.metrics import evaluate

_PLANNING = ("hwflow.hardware", "hwflow.network")
_COMPILING = ("hwflow.compiler", *_PLANNING)
_SIMULATING = ("hwflow.simulation", *_COMPILING)
_PLAN = Stage("plan", "Plan the accelerator", "plan", _PLANNING)
_COMPILE = Stage("compile", "Compile with FINN", "compile", _COMPILING, ["finn-plus", "qonnx"])
_SIMULATE = Stage("simulate", "Prove the RTL in Verilator", "compile", _SIMULATING)
_SYNTHESISE = Stage(
    "synthesise", "Count resources with Yosys", "synth", ["hwflow.synthesis", *_COMPILING]
)
_FAULTS = Stage("faults", "Measure upsets", "faults", ["hwflow.radiation", *_SIMULATING], ["numba"])


def plan(runner: StageRunner, shape: NetworkShape, target: TargetSpec, budget: Budget) -> Product:
    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.hardware.estimate import estimate_design
        from hwflow.hardware.optimiser import plan_design

        design = plan_design(shape, target, budget)
        (folder / DESIGN).write_text(json.dumps(design.to_json(), indent=2))
        return estimate_design(design).to_json()

    budget.enforce(shape)
    return runner.obtain(_PLAN, [shape, target, budget], work)


def load_design(folder: Path) -> Design:
    return Design.from_json(json.loads((folder / DESIGN).read_bytes()))


def compile_rtl(runner: StageRunner, network: IntegerNetwork, design: Design) -> Build:
    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.compiler.compile import compile_network
        from hwflow.simulation.verilator import obtain_runtime

        _start_for_verilator(runner, lambda: obtain_runtime(runner.store))
        (folder / HARDWARE).mkdir()
        compile_network(network, design, folder / HARDWARE)
        return {}

    return Build.load(runner.obtain(_COMPILE, [network.digest, design], work).folder / HARDWARE)


def prepare_simulator(runner: StageRunner, design: Design) -> None:
    from hwflow.simulation.ahead import build_ahead

    _start_for_verilator(runner, lambda: build_ahead(design, runner.store))


def _start_for_verilator(runner: StageRunner, build: Callable[[], Path]) -> None:
    """On an idle core. A failure here is met again, and reported, by `simulate`."""

    def work() -> None:
        _version(runner, "verilator")  # tells the user if the tools must be installed
        build()

    in_background(work)


def simulate(
    runner: StageRunner,
    build: Build,
    network: IntegerNetwork,
    manifest: Manifest,
    raw: np.ndarray,
    truth: np.ndarray | None,
) -> Product:
    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.simulation.proof import prove
        from hwflow.simulation.verilator import obtain_simulator

        proof = prove(obtain_simulator(build, runner.store), network, manifest, raw, progress)
        np.save(folder / SCORES, proof.scores)
        return ({} if truth is None else evaluate(proof.scores, truth)) | {
            "samples": len(proof.scores),
            "mismatches": proof.mismatches,
            "cycles_per_sample": proof.cycles_per_sample,
            "latency_cycles": proof.latency_cycles,
            "verilator": verilator,
        }

    verilator = _version(runner, "verilator")
    inputs = [rtl_digest(build), network.digest, manifest.encoder.to_json(), raw, truth, verilator]
    return runner.obtain(_SIMULATE, inputs, work)


def synthesise(runner: StageRunner, build: Build) -> Product:
    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.synthesis.yosys import synthesise

        return {**asdict(synthesise(build, folder)), "yosys": yosys}

    board, yosys = build.design.board, _version(runner, "yosys")
    return runner.obtain(_SYNTHESISE, [rtl_digest(build), board.family, yosys], work)


def study_faults(
    runner: StageRunner,
    spec: FaultSpec,
    build: Build,
    network: IntegerNetwork,
    manifest: Manifest,
    features: np.ndarray,
    truth: np.ndarray | None,
    seed: int,
) -> Product:
    def work(folder: Path, progress: Progress) -> Facts:
        from hwflow.radiation.study import run_study
        from hwflow.simulation.verilator import obtain_simulator

        accelerator = Accelerator(manifest, obtain_simulator(build, runner.store))
        return run_study(
            spec,
            network,
            build.design,
            features,
            truth,
            folder,
            seed=seed,
            pixel_peak=manifest.pixel_peak,
            simulated_scores=accelerator.feature_scores,
            progress=progress,
        )

    inputs = [spec, build.design, network.digest, features, truth, manifest.pixel_peak, seed]
    return runner.obtain(_FAULTS, [inputs, rtl_digest(build), _version(runner, "verilator")], work)


def rtl_digest(build: Build) -> str:
    """Of the sources and the memory contents."""
    files = folder_digests(build.folder)
    return digest([files.get(name) for name in (*build.sources, *build.memory_files)])


def load_proven(output: OutputFolder) -> tuple[Results, Build]:
    results, build = output.results("simulation"), Build.load(output.path / HARDWARE)
    if rtl_digest(build) != results["fingerprints"]["rtl"]:
        raise InputError(
            f"{build.folder} is not the RTL that was proven: a file has changed or is missing.",
            "Run hwflow compile again, or copy the whole output folder again.",
        )
    return results, build


def _version(runner: StageRunner, tool: str) -> str:
    return find_tool(tool, announce=runner.observer.note).version
