"""What the Python commands return."""

import shlex
from dataclasses import dataclass, field
from html import escape
from pathlib import Path, PosixPath

from hwflow.flow.output import REPORT, Results
from hwflow.reporting.verdict import findings, unchecked


class Page(PosixPath):
    """The path of a report, which Jupyter shows."""

    def _repr_html_(self) -> str:
        page = escape(self.read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 40em; border: 0"></iframe>'


@dataclass(frozen=True)
class Run:
    """An output folder and the contents of its results.json."""

    folder: Path
    results: Results = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        rows = [(f.topic, f"{f.headline:<24} {f.detail}") for f in findings(self.results)]
        if gaps := unchecked(self.results):
            rows.append(("Not run", "on " + ", ".join(gap.stage for gap in gaps)))
        rows.append(("Report", str(self.folder / REPORT)))
        if "simulation" not in self.results:
            rows.append(("Next", "hwflow run, with the same config and options, builds it"))
        elif "board" not in self.results:
            folder = shlex.quote(str(self.folder))
            step = f"hwflow bitstream {folder}  # on a machine with Vivado"
            if "implementation" in self.results:
                step = f"hwflow deploy {folder} USER@HOST"
            rows.append(("Next", step))
        return "\n".join(f"{topic:<10}{text}" for topic, text in rows)

    def _repr_html_(self) -> str:
        return Page(self.folder / REPORT)._repr_html_()
