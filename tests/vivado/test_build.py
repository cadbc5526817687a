"""FINN's real ZynqBuild, against fake vendor tools."""

import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from hwflow.basics.boards import Resources
from hwflow.compiler.build import Build
from hwflow.compiler.cells import weight_cell
from hwflow.compiler.compile import compile_network
from hwflow.hardware.design import Design
from hwflow.vivado.build import build_bitstream
from hwflow.vivado.implementation import Implementation
from hwflow_board.errors import CheckError, InputError, ToolError
from tests.designs import fold
from tests.networks import random_network
from tests.vivado.fake import install_fake_vivado, write_reports


def compile_every_unit(folder, board, clock_mhz):
    """A DSP layer with both FIFOs and both converters, a LUT layer, and a last DSP layer."""
    network = random_network([12, 8, 6, 3])
    foldings = [(4, 3, 2), (2, 4), (1, 2)]
    dsp = fold(network.shape, foldings, fifo_depth=16).layers
    lut = fold(network.shape, foldings, kind="lut").layers
    layers = (replace(dsp[0], output_fifo_depth=6), lut[1], dsp[2])
    return compile_network(network, Design(board, clock_mhz, layers), folder)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Compiled in one place and then moved, as to the machine that has Vivado."""
    root = tmp_path_factory.mktemp("builds")
    compile_every_unit(root / "laptop", "Pynq-Z2", 150)
    return Build.load((root / "laptop").rename(root / 'Ana\'s "run" [1] $x'))


@pytest.fixture(scope="module")
def built(build, tmp_path_factory):
    root = tmp_path_factory.mktemp("built")
    with pytest.MonkeyPatch.context() as monkeypatch:
        fake = install_fake_vivado(root, monkeypatch)
        return fake, build_bitstream(build, fake.spec, root / "out")


@pytest.fixture
def fake(tmp_path, monkeypatch):
    return install_fake_vivado(tmp_path, monkeypatch)


def test_products_and_figures_are_collected(built):
    fake, implementation = built
    section = implementation.section
    assert [section[key] for key in ("lut", "ff", "bram18", "dsp")] == [9000, 12000, 7, 7]
    assert implementation.core == Resources(2000, 3000, 3, 7)
    assert (section["wns_ns"], section["power_w"], section["vivado"]) == (1.25, 1.5, "2024.2")
    assert section["bitstream_sha256"] == hashlib.sha256(b"placeholder bitstream\n").hexdigest()
    assert implementation.bitstream.read_text() == "placeholder bitstream\n"
    assert implementation.handoff.read_text() == "placeholder handoff\n"
    assert Implementation.load(implementation.folder) == implementation
    assert not any((fake.record.parent / "scratch").iterdir())


def test_vivado_reads_the_simulated_files(build, built):
    fake, implementation = built
    given = fake.record / "files"
    for name in build.memory_files:
        assert (given / name).read_bytes() == (build.folder / name).read_bytes()
    for unit in build.units:
        text = (given / unit.source.split("/")[1]).read_text()
        assert re.sub(r'"/\S*/hardware/', '"', text) == (build.folder / unit.source).read_text()
    library = list((build.folder / "library").iterdir())
    differing = {p.name for p in library if p.read_bytes() != (given / p.name).read_bytes()}
    assert differing == {"add_multi.sv", "fifo.sv", "vpc.sv", "mvu.sv", "thresholding.sv"}
    compared = len(build.memory_files) + len(build.units) + len(library)
    assert implementation.section["files_as_simulated"] == compared


def simulated_streams(build):
    """The (module, port) pairs that each stream joins, read from the top level's Verilog."""
    text = (build.folder / "hwflow_core.v").read_text()
    ends = {"s_axis": {("outside", "in")}}
    ends[re.search(r"assign m_axis_tdata = (\w+)_tdata", text)[1]] = {("outside", "out")}
    for shell, ports in re.findall(
        r"^  (\w+_shell) \w+ \((.*?)\);", text, re.DOTALL | re.MULTILINE
    ):
        module, inner = re.search(rf"module {shell} .*?(\w+) finn \((.*?)\);", text, re.S).groups()
        for port, wire in re.findall(r"\.(\w+)_tdata\((\w+)_tdata\)", ports):
            inner_port = re.search(rf"\.(\w+)_tdata\({port}_tdata\)", inner, re.IGNORECASE)[1]
            ends.setdefault(wire, set()).add((module, inner_port))
    return set(map(frozenset, ends.values()))


def stitched_streams(calls):
    """The same from the block design, where a stream may pass through a hierarchy's pins."""
    modules = {call[-1].lstrip("/"): call[-2] for call in calls if "-reference" in call}
    nets = [set(call[1:]) for call in calls if call[0] == "connect_bd_intf_net"]
    for call in calls:
        if call[0] == "make_bd_intf_pins_external":
            nets.append({call[1], "outside/in" if call[1].endswith("in0_V") else "outside/out"})
    joined = []
    for net in nets:
        touching = [other for other in joined if other & net]
        joined = [other for other in joined if not other & net] + [net.union(*touching)]
    modules["outside"] = "outside"
    pins = ([pin.rsplit("/", 1) for pin in net] for net in joined)
    return {frozenset((modules[c], port) for c, port in net if c in modules) for net in pins}


def test_vivado_connects_the_streams_as_simulated(build, built):
    simulated = simulated_streams(build)
    assert len(simulated) == len(build.units) + 1
    assert all(len(stream) == 2 for stream in simulated)
    assert stitched_streams(built[0].calls("-reference\tlayer0_matrix")) == simulated


def test_the_core_lies_between_the_dmas_on_the_planned_clock(built):
    calls = built[0].calls("zynq_ps")
    core = "StreamingDataflowPartition_1"
    assert ["connect_bd_intf_net", f"{core}/s_axis_0", "idma0/m_axis_0"] in calls
    assert ["connect_bd_intf_net", "odma0/s_axis_0", f"{core}/m_axis_0"] in calls
    settings = " ".join(word for call in calls for word in call)
    assert "CONFIG.CLKOUT1_REQUESTED_OUT_FREQ 150 " in settings
    assert "CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ 100" in settings


def test_an_ultrascale_board_builds(fake, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_FAULT", "record own_data $env(XILINX_LOCAL_USER_DATA)")
    build = compile_every_unit(tmp_path / "hardware", "KV260", 50)
    build_bitstream(build, fake.spec, tmp_path / "out")
    words = [word for call in fake.calls("zynq_ps") for word in call]
    assert words[:2] == ["own_data", "no"]
    assert "xilinx.com:kv260_som:part0:1.3" in words
    assert any("CONFIG.CLKOUT1_REQUESTED_OUT_FREQ 50 " in word for word in words)


@pytest.mark.parametrize(("kind", "remedy"), [("wns_ns", "clock_mhz to 125 "), ("whs_ns", "fps")])
def test_failed_timing_fails_the_build(build, fake, tmp_path, kind, remedy):
    write_reports(fake.reports, **{kind: -1.333})
    with pytest.raises(CheckError, match=rf"(?s)at 150 MHz by 1.333 ns.*{remedy}"):
        build_bitstream(build, fake.spec, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_failure_that_finn_ignores_names_the_tool_its_error_and_its_log(
    build, fake, tmp_path, monkeypatch
):
    monkeypatch.setenv("FAKE_FAULT", "proc close_project {} { refuse {out of memory} }")
    with pytest.raises(ToolError, match=r"^Vivado exited with status 1.*out of memory") as caught:
        build_bitstream(build, fake.spec, tmp_path / "out")
    assert "out of memory" in Path(caught.value.remedy.split()[-1]).read_text()


def test_a_missing_bitstream_fails_the_build(build, fake, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_FAULT", "proc launch_runs {args} {}")
    with pytest.raises(ToolError, match=r"^Vivado exited without writing top_wrapper.bit"):
        build_bitstream(build, fake.spec, tmp_path / "out")


def test_a_hung_tool_is_stopped(build, fake, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_FAULT", "after 600000")
    spec = fake.spec.model_copy(update={"timeout_hours": 0.5 / 3600, "jobs": 1})
    with pytest.raises(ToolError, match=r"^Vitis HLS did not finish within 0.5 s"):
        build_bitstream(build, spec, tmp_path / "out")


def test_weights_that_change_on_the_way_to_vivado_fail_the_build(
    build, fake, tmp_path, monkeypatch
):
    monkeypatch.setenv("FAKE_FAULT", "write ../hardware/layer2_matrix/memblock.dat 00")
    with pytest.raises(CheckError, match=r"layer2_matrix/memblock.dat that was simulated"):
        build_bitstream(build, fake.spec, tmp_path / "out")


def test_an_edited_build_is_refused_before_vivado_starts(build, fake, tmp_path):
    edited = replace(build, folder=shutil.copytree(build.folder, tmp_path / "edited"))
    weight_cell(build.design, 0, 0, 0).flip(edited.folder, 0)
    with pytest.raises(CheckError, match=r"memblock.dat is missing, or is not the file"):
        build_bitstream(edited, fake.spec, tmp_path / "out")
    assert not any(fake.record.glob("*.calls"))


def test_missing_board_files_are_refused_before_vivado_starts(build, fake, tmp_path):
    shutil.rmtree(fake.spec.dependencies / "board_files/pynq-z2")
    with pytest.raises(InputError, match="has no board_files/pynq-z2"):
        build_bitstream(build, fake.spec, tmp_path / "out")
    assert not any(fake.record.glob("*.calls"))


def test_a_temporary_folder_that_would_break_finn_is_refused(build, fake, tmp_path, monkeypatch):
    (tmp_path / "my tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "my tmp"))
    with pytest.raises(InputError, match="Set TMPDIR"):
        build_bitstream(build, fake.spec, tmp_path / "out")
