"""The uniform network and the picks of the two published methods, for the front to be judged by."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hwflow.selection.grid import search_grid
from hwflow.selection.pareto.explorer import Explorer
from hwflow.selection.pareto.point import Point
from hwflow.selection.spec import SearchSpec
from hwflow.selection.sweep import OutOfTime
from hwflow.selection.thermal import search_thermal
from hwflow_board.errors import InputError

_DEPTH = 3  # of the uniform network, where the thermal walk starts
_WALK_STEPS = 3


@dataclass
class Baselines:
    picks: dict[str, Point] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # why a method has no pick
    visited: list[Point] = field(default_factory=list)  # other shapes that the methods tried


def find_baselines(spec: SearchSpec, explorer: Explorer) -> Baselines:
    """Both methods run on the screening schedule, with few seeds and a coarse walk."""
    found, uniform = Baselines(), explorer.choices.uniform(_DEPTH)
    narrowed = (
        replace(uniform, hidden=(width,) * _DEPTH) for width in _narrowing(uniform.hidden[0])
    )
    if point := next(filter(None, map(explorer.plan, narrowed)), None):
        found.picks["uniform"], uniform = point, point.candidate
    else:
        found.absent["uniform"] = explorer.refusals[uniform].cause
    space = replace(explorer.space, start=uniform, recipe=explorer.short_recipe)
    stride = max(uniform.hidden[0] // 8, 1)
    steps = min(_WALK_STEPS * stride, (uniform.hidden[0] - 1) // 2)
    walk = {"seeds": 2, "stride": stride, "steps": steps, "direction": "published", "graft": False}
    for name, method, keys in (
        ("thermal", search_thermal, walk),
        ("equal-weights", search_grid, {"seeds": 1}),
    ):
        try:
            section = method(
                spec.model_copy(update={**keys, "metric": None}), space, explorer.sweep
            )
        except OutOfTime:
            raise
        except InputError as refusal:
            found.absent[name] = refusal.cause
            continue
        for record in section["candidates"]:
            point = explorer.plan(replace(uniform, hidden=tuple(record["hidden"])))
            assert point, "the methods train only what can be built"
            found.visited.append(point)
            if record["hidden"] == section["selected"]:
                found.picks[name] = point
    return found


def _narrowing(width: int) -> Iterator[int]:
    while width:
        yield width
        width = width * 9 // 10
