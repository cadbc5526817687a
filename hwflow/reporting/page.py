"""Renders results as one page that needs no network and no other file."""

import base64
import io
import json
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hwflow.reporting import verdict

_EVIDENCE = ("test", "estimate", "search", "faults")
_DRAWN = ("test", "search", "faults")
_STYLE: Any = {
    "text.parse_math": False,  # labels are the user's text
    "svg.fonttype": "none",
    "svg.hashsalt": "hwflow",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def render_report(results: dict[str, Any]) -> str:
    evidence = [section for section in _EVIDENCE if section in results]
    return _render(
        ["verdict", *evidence, "provenance"],
        results,
        findings=verdict.findings(results),
        gaps=verdict.unchecked(results),
    )


def render_section(section: str, results: dict[str, Any]) -> str:
    return _render([section], results)


def _render(sections: Sequence[str], results: dict[str, Any], **context: Any) -> str:
    figures = {}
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
    templates.filters["widths"] = lambda widths: "-".join(map(str, widths))
    templates.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
    templates.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    templates.globals |= {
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
