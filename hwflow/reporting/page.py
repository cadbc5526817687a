"""Renders results as one page that needs no network and no other file."""

import base64
import io
import json
from collections.abc import Sequence
from importlib import import_module
from itertools import compress
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hwflow.basics.topology import spell
from hwflow.reporting import verdict
from hwflow_board.summary import summary

_EVIDENCE = ("test", "estimate", "device", "search", "faults")
_DRAWN = ("test", "search", "faults", "comparison")
_STYLE: Any = {
    "text.parse_math": False,  # labels are the user's text
    "svg.fonttype": "none",
    "svg.hashsalt": "hwflow",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def render_report(results: dict[str, Any]) -> str:
    evidence = [section for section in _EVIDENCE if section in results or section == "device"]
    return _render(
        ["verdict", *evidence, "provenance"],
        results,
        title=_title(results),
        findings=verdict.findings(results),
        gaps=verdict.unchecked(results),
    )


def render_comparison(runs: dict[str, dict[str, Any]]) -> str:
    findings: dict[str, dict[str, verdict.Finding]] = {}
    for name, results in runs.items():
        for finding in verdict.findings(results):
            findings.setdefault(finding.topic, {})[name] = finding
    return _render(
        ["comparison"],
        runs,
        title=f"{len(runs)} runs compared",
        runs=runs,
        findings=findings,
        gaps={name: verdict.unchecked(results) for name, results in runs.items()},
        settings=_differences([results["config"] for results in runs.values()]),
        same_data=len({results["fingerprints"]["data"] for results in runs.values()}) == 1,
    )


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<meta name="generator" content="hwflow">' in file.read(1024)


def _title(results: dict[str, Any]) -> str:
    names = results["config"]["model"].get("qonnx"), results.get("data", {}).get("name")
    return " on ".join(filter(None, names)) or "A model without data"


def _differences(configs: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """A table that some runs lack, such as [search], is one difference, not one for each key."""
    flat = [_dotted(config) for config in configs]
    rows: dict[str, list[Any]] = {}
    for key in sorted({key for settings in flat for key in settings}):
        table = key.partition(".")[0]
        present = [table in config for config in configs]
        if not all(present):
            rows[f"[{table}]"] = present
        values = [settings.get(key) for settings in flat]
        if len(set(map(repr, compress(values, present)))) > 1:
            rows[key] = values
    return rows


def _dotted(config: dict[str, Any]) -> dict[str, Any]:
    tables = {name: keys for name, keys in config.items() if isinstance(keys, dict)}
    inner = {f"{name}.{key}": value for name, keys in tables.items() for key, value in keys.items()}
    return {name: value for name, value in config.items() if name not in tables} | inner


def _render(sections: Sequence[str], results: dict[str, Any], **context: Any) -> str:
    figures: dict[str, str] = {}
    with matplotlib.rc_context(_STYLE):
        for section in set(sections) & set(_DRAWN):
            drawn = import_module(f"hwflow.reporting.figures.{section}").draw(results)
            figures |= {name: _data_uri(figure) for name, figure in drawn.items()}
    templates = Environment(
        loader=PackageLoader("hwflow.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count"] = lambda number: f"{number:,.0f}"
    templates.filters["widths"] = spell
    templates.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
    templates.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    templates.globals |= {
        "board_summary": summary,
        "RESOURCES": verdict.RESOURCES,
        "RESOURCE_SOURCES": verdict.RESOURCE_SOURCES,
        "METRIC_SOURCES": verdict.METRIC_SOURCES,
    }
    return templates.get_template("frame.html.j2").render(
        sections=sections, results=results, figures=figures, **context
    )


def _data_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
