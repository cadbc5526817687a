"""The parsers, on reports that real builds left."""

import gzip

import pytest

from hwflow.basics.boards import Resources
from hwflow.vivado import reports
from hwflow_board.errors import ToolError
from tests.vivado.fake import write_reports


@pytest.mark.parametrize(
    ("build", "whole", "core"),
    [
        ("disparity_z7020", Resources(10577, 15521, 30, 0), Resources(3608, 5395, 27, 0)),
        ("f2opt_tfc_z7020", Resources(9915, 12919, 23, 0), Resources(3429, 4471, 20, 0)),
    ],
)
def test_utilisation(reference_data, build, whole, core):
    path = reference_data / "vivado" / build / "post_synth_resources.xml"
    assert reports.read_utilisation(path, reports.WHOLE_DESIGN) == whole
    assert reports.read_utilisation(path, reports.CORE) == core


@pytest.mark.parametrize(
    ("build", "slack"),
    [
        ("disparity_z7020", reports.Slack(1.004, 0.029, 3.75)),
        ("f2opt_tfc_z7020", reports.Slack(1.083, 0.022, 3.75)),
        ("finnplus_transformer_zu3eg", reports.Slack(4.623, 0.01, 3.5)),
        ("not_finn_timing_failed_a35t", reports.Slack(-5.243, 0.021, 16.166)),
    ],
)
def test_timing(reference_data, tmp_path, build, slack):
    (packed,) = (reference_data / "vivado" / build).glob("*timing*.rpt.gz")
    (tmp_path / "timing.rpt").write_bytes(gzip.decompress(packed.read_bytes()))
    assert reports.read_slack(tmp_path / "timing.rpt") == slack


def test_power(reference_data):
    path = reference_data / "vivado/f2opt_tfc_z7020/top_wrapper_power_routed.rpt"
    assert reports.read_power_w(path) == 1.56


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("utilisation.xml", lambda path: reports.read_utilisation(path, reports.CORE)),
        ("timing.rpt", reports.read_slack),
        ("power.rpt", reports.read_power_w),
    ],
)
def test_a_cut_off_or_missing_report_is_named(tmp_path, name, read):
    path = write_reports(tmp_path) / name
    path.write_text(path.read_text()[:-12])
    with pytest.raises(ToolError, match=name):
        read(path)
    path.unlink()
    with pytest.raises(ToolError, match=name):
        read(path)


def test_a_design_with_no_timed_path_has_not_met_timing(tmp_path):
    with pytest.raises(ToolError, match="unknown form"):
        reports.read_slack(write_reports(tmp_path, wns_ns="NA") / "timing.rpt")
