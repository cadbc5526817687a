"""Redraws a run's report, or compares several runs."""

from os import PathLike
from pathlib import Path

from hwflow.basics.spec import user_path
from hwflow.flow.output import REPORT, OutputFolder
from hwflow.flow.publish import amend
from hwflow.flow.result import Page
from hwflow.reporting.page import is_report, render_comparison, render_report
from hwflow_board.errors import InputError


def report(*folders: str | PathLike[str], output: str | PathLike[str] | None = None) -> Page:
    """Redraw one run's report.html, or compare several runs in comparison.html."""
    if not folders:
        raise InputError("No run was named.", "Give the output folder of at least one run.")
    runs = {str(Path(folder)): OutputFolder.at(folder).results() for folder in folders}
    if len(runs) == 1 and output is None:
        run = OutputFolder.at(folders[0])
        with amend(run, *runs.values()):
            pass  # amending nothing draws the report anew
        return Page(run.path / REPORT)
    target = user_path(output or "comparison.html")
    if target.exists() and not (target.is_file() and is_report(target)):
        raise InputError(
            f"{target} is in the way, and hwflow did not write it.", "Choose another file with -o."
        )
    page = render_comparison(runs) if len(runs) > 1 else render_report(*runs.values())
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(page, encoding="utf-8")
    return Page(target)
