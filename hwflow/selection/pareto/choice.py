"""What a finished search has selected, and how to pick another point of its front."""

from dataclasses import replace
from typing import Any

from hwflow.basics.topology import spell
from hwflow.training.spec import Candidate
from hwflow_board.errors import InputError


def choose_point(section: dict[str, Any], point: int | None) -> dict[str, Any]:
    """The results' `search` section, with that point selected. Point 0 is the search's own."""
    if not point:
        return section
    if "pareto" not in section:
        raise InputError(
            "search.point picks from a Pareto front, and this method has none.",
            'Remove search.point, or set search.method = "pareto".',
        )
    front = [row for row in section["pareto"]["networks"] if row["point"] is not None]
    if point >= len(front):
        raise InputError(
            f"search.point is {point}, but the front has points 0 to {len(front) - 1}.",
            "Pick one from the table in the report.",
        )
    note = f"Building point {point} of the front instead: {name_point(front[point])}."
    return section | {
        "selected": front[point]["hidden"],
        "selected_bits": front[point]["bits"],
        "selected_loss": front[point]["loss"],
        "summary": [*section["summary"], note],
        "pareto": section["pareto"] | {"point": point},
    }


def selected_candidate(section: dict[str, Any], start: Candidate) -> Candidate:
    """The starting network, with whatever a search of any method has chosen."""
    return replace(
        start,
        hidden=tuple(section["selected"]),
        loss=section.get("selected_loss", start.loss),
        **section.get("selected_bits", {}),
    )


def name_point(row: dict[str, Any]) -> str:
    bits = row["bits"]
    return (
        f"hidden widths {spell(row['hidden'])} at W{bits['weight_bits']}A{bits['activation_bits']} "
        f"with {bits['input_bits']}-bit input"
        + (f" and the {row['loss']} loss" if row["loss"] else "")
    )
