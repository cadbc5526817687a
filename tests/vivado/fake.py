"""An installation of Vivado and Vitis HLS whose programs are tclsh. Its figures are made up."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from hwflow.vivado.spec import VivadoSpec

_SCRIPT = Path(__file__).with_name("fake_vendor.tcl")
_UTILISATION = [
    ["Instance", "Total LUTs", "FFs", "RAMB36", "RAMB18", "URAM", "DSP48 Blocks"],
    ["top_wrapper", 9000, 12000, 2, 3, 0, 7],
    ["  StreamingDataflowPartition_0", 1000, 2000, 1, 0, 0, 0],
    ["  StreamingDataflowPartition_1", 2000, 3000, 0, 3, 0, 7],
]


@dataclass(frozen=True)
class FakeVivado:
    spec: VivadoSpec
    record: Path
    reports: Path

    def calls(self, containing):
        """The vendor's commands, as lists of words, of the one run that mentions this text."""
        texts = (path.read_text() for path in self.record.glob("*.calls"))
        (text,) = (text for text in texts if containing in text)
        return [line.split("\t") for line in text.splitlines()]


def install_programs(root, version="2024.2"):
    """Returns Vivado's folder."""
    for product, program in (("Vivado", "vivado"), ("Vitis_HLS", "vitis_hls")):
        path = root / product / version / "bin" / program
        path.parent.mkdir(parents=True)
        path.write_text(f'#!/bin/sh\nexec tclsh {shlex.quote(str(_SCRIPT))} "$@"\n')
        path.chmod(0o755)
    return root / "Vivado" / version


def write_dependencies(folder):
    headers = [f"finn-hlslib/{name}.h" for name in ("bnn-library", "dma", "streamtools")]
    boards = ("pynq-z1", "pynq-z2", "ultra96v1", "kv260_som")
    for name in (*headers, *(f"board_files/{board}/1.0/board.xml" for board in boards)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def write_reports(folder, wns_ns=1.25, whs_ns=0.02):
    folder.mkdir(exist_ok=True)
    rows = (
        "<tablerow>" + "".join(f'<tablecell contents="{cell}"/>' for cell in row) + "</tablerow>"
        for row in _UTILISATION
    )
    table = f"<RptDoc><section><table>{''.join(rows)}</table></section></RptDoc>"
    (folder / "utilisation.xml").write_text(table)
    (folder / "timing.rpt").write_text(
        "| Design Timing Summary\n\n"
        "    WNS(ns)  TNS Failing Endpoints  WHS(ns)  WPWS(ns)\n"
        "    -------  ---------------------  -------  --------\n"
        f"    {wns_ns}  0  {whs_ns}  3.75\n"
    )
    (folder / "power.rpt").write_text("| Total On-Chip Power (W)  | 1.500 |\n")
    return folder


def install_fake_vivado(root, monkeypatch):
    if shutil.which("tclsh") is None:
        pytest.skip("the fake Vivado needs tclsh")
    record, scratch = root / "record", root / "scratch"
    (record / "files").mkdir(parents=True)
    scratch.mkdir()
    reports = write_reports(root / "reports")
    monkeypatch.setenv("FAKE_RECORD", str(record))
    monkeypatch.setenv("FAKE_REPORTS", str(reports))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    spec = VivadoSpec(
        path=install_programs(root / "AMD's tools"),
        dependencies=write_dependencies(root / "my dependencies"),
        jobs=2,
    )
    return FakeVivado(spec, record, reports)
