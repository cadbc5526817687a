"""The designs under test, and the board that measures them."""

import getpass
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pytest

from hwflow.compiler.build import Build
from hwflow.deployment.bundle import add_bitstream, add_resources
from hwflow.deployment.remote import measure_remote
from hwflow.deployment.virtual import measure_virtual
from hwflow.simulation.verilator import obtain_simulator
from hwflow.synthesis.yosys import synthesise
from hwflow.vivado.build import build_bitstream
from hwflow.vivado.spec import VivadoSpec
from hwflow_board.bundle import Bundle
from hwflow_board.features import FeatureEncoder
from tests.deployment.runs import board_variables, rewrite_bundle, scaled_network, write_run
from tests.designs import fold

# One for each kind of matrix layer, with the board that it is built for by default.
OWN_DESIGNS = {"dsp": "Pynq-Z2", "lut": "KV260"}


@dataclass(frozen=True)
class Case:
    run: Path
    baselines: Path

    @property
    def bundle(self):
        return Bundle.open(self.run / "bundle")


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        cases = metafunc.config.getoption("--bundle") or list(OWN_DESIGNS)
        metafunc.parametrize("case", cases, indirect=True, scope="module")


@pytest.fixture(scope="module")
def case(request, tmp_path_factory):
    option = request.config.getoption
    if option("--bundle"):
        run = Path(request.param).expanduser().absolute()
        run = run if (run / "bundle").is_dir() else run.parent
        return Case(run, run / "baselines.json")
    kind, board = request.param, option("--board-type") or OWN_DESIGNS[request.param]
    if option("--board") and not option("--board-type"):
        pytest.exit("With --board, give --bundle DIR, or --board-type NAME and XILINX_VIVADO.", 2)
    run = build_own_design(kind, board, tmp_path_factory.mktemp(kind), bool(option("--board")))
    return Case(run, Path(__file__).with_name("baselines") / f"{kind}-{board}.json")


@pytest.fixture(scope="module")
def measured(case, request):
    """The name of the section that the board gives, and the section."""
    if destination := request.config.getoption("--board"):
        # ssh and sudo may have questions.
        with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
            return measure_remote(case.run, destination, getpass.getpass).popitem()
    board_variables(case.bundle.manifest.board)
    return measure_virtual(case.run).popitem()


def build_own_design(kind, board, run, with_bitstream):
    network, rng = scaled_network((60, 8, 4), 2, 255), np.random.default_rng(0)
    design = fold(network.shape, [(4, 8), (2, 4)], board, kind=kind)
    images = rng.integers(256, size=(2000, 60), dtype=np.uint8)
    write_run(
        run, network, design, FeatureEncoder(60, peak=255), images, rng.integers(4, size=2000)
    )
    build, bundle = Build.load(run / "hardware"), run / "bundle"
    rewrite_bundle(bundle, **asdict(obtain_simulator(build).timing()))
    for stage in ("yosys", "vivado"):
        (run / stage).mkdir()
    add_resources(bundle, "synthesis", asdict(synthesise(build, run / "yosys")))
    if with_bitstream:
        made = build_bitstream(build, VivadoSpec(), run / "vivado")
        add_resources(bundle, "implementation", made.section)
        add_bitstream(bundle, made.bitstream, made.handoff)
    return run
