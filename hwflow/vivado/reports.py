"""Reads Vivado's reports. Their columns vary with the device and release, so go by name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from hwflow.basics.boards import Resources
from hwflow_board.errors import ToolError

WHOLE_DESIGN = "top_wrapper"
CORE = "StreamingDataflowPartition_1"  # 0 and 2 are the DMAs


@dataclass(frozen=True)
class Slack:
    """The worst of each kind. Timing is met when none is negative."""

    wns_ns: float  # setup
    whs_ns: float  # hold
    wpws_ns: float  # pulse width


def read_utilisation(path: Path, instance: str) -> Resources:
    """One row of `report_utilization -hierarchical -format xml`."""
    with _reading(path):
        header, *rows = (
            [cell.attrib["contents"].strip() for cell in row]
            for row in ElementTree.parse(path).iterfind("section/table/tablerow")
        )
        row = dict(zip(header, next(row for row in rows if row[0] == instance), strict=True))
        dsp = next(column for column in header if column.startswith("DSP"))
        bram18 = 2 * int(row["RAMB36"]) + int(row["RAMB18"])
        return Resources(int(row["Total LUTs"]), int(row["FFs"]), bram18, int(row[dsp]))


def read_slack(path: Path) -> Slack:
    """From `report_timing_summary`."""
    with _reading(path):
        summary = path.read_text(errors="replace").split("| Design Timing Summary")[1]
        header, values = re.findall(r"^ *(WNS\(ns\).*)\n.*\n(.*)", summary, re.MULTILINE)[0]
        row = dict(zip(re.split(r" {2,}", header.strip()), values.split(), strict=True))
        return Slack(*(float(row[f"{kind}(ns)"]) for kind in ("WNS", "WHS", "WPWS")))


def read_power_w(path: Path) -> float:
    """Vivado's estimate for the whole chip, processors included, from `report_power`."""
    with _reading(path):
        pattern = r"\| Total On-Chip Power \(W\) +\| +([\d.]+)"
        return float(re.findall(pattern, path.read_text(errors="replace"))[0])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, StopIteration, ElementTree.ParseError) as error:
        raise ToolError(
            f"Vivado's report {path} is missing, cut off or of an unknown form.",
            "See the logs in the folders above it, and check that the disk is not full.",
        ) from error
