import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    add = parser.getgroup("hardware regression tests (tests/regression)").addoption
    add("--board", metavar="USER@HOST", help="run on this board, not on the virtual one")
    add("--board-type", metavar="NAME", help="build the suite's own designs for this target.board")
    add(
        "--bundle",
        action="append",
        metavar="DIR",
        help="test this output folder's bundle instead of the suite's own designs; may be repeated",
    )
    add("--update-baselines", action="store_true", help="store what is measured as the baselines")


@pytest.fixture(scope="session", autouse=True)
def _own_stage_cache(tmp_path_factory):
    """Tests share the user's installed tools, but never the user's stages."""
    os.environ["HWFLOW_STAGES"] = str(tmp_path_factory.mktemp("stages"))


@pytest.fixture(scope="session", autouse=True)
def _no_real_vivado(request):
    """With it, every test of `hwflow run` would build a bitstream."""
    if not request.config.getoption("--board"):
        os.environ.pop("XILINX_VIVADO", None)


@pytest.fixture(scope="session")
def reference_data():
    """Files made by others, which the project does not carry."""
    folder = os.environ.get("HWFLOW_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("optional: HWFLOW_REFERENCE_DATA names no folder of reference files")
    return Path(folder).absolute()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program, so there only a skip marked "optional:" is no failure."""
    report = yield
    if (
        report.skipped
        and os.environ.get("HWFLOW_NO_SKIPS")
        and "optional:" not in report.longreprtext
    ):
        report.outcome = "failed"
    return report
