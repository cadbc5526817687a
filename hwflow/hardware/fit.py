"""How much of the board a core may use, and whether it does."""

from dataclasses import asdict

from hwflow.basics.boards import Board, Resources
from hwflow.basics.budget import Budget
from hwflow_board.errors import CheckError

SHELL = {
    "xc7": Resources(lut=7_000, ff=10_200, bram18=4),
    "xcup": Resources(lut=8_100, ff=12_100, bram18=8),
}
"""The DMAs and interconnect around the core, from Vivado's reports of public FINN builds."""

_TITLES = {"lut": "LUTs", "ff": "flip-flops", "bram18": "BRAM18 blocks", "dsp": "DSP slices"}


def core_limits(board: Board, budget: Budget) -> Resources:
    """The most that the core may take: the board less the shell, or the budget if that is less."""
    limits = _room(board)
    for name, allowed in budget.model_dump(include=set(limits), exclude_none=True).items():
        limits[name] = min(limits[name], allowed)
    return Resources(**limits)


def excesses(resources: Resources, board: Board, budget: Budget) -> list[str]:
    """A phrase for each resource that is over its limit."""
    room, limits = _room(board), asdict(core_limits(board, budget))
    return [
        f"{used:,} {_TITLES[name]}, but "
        + (
            f"budget.{name} is {limits[name]:,}"
            if limits[name] < room[name]
            else f"the {board.name} has {room[name]:,} beside the DMA shell"
        )
        for name, used in asdict(resources).items()
        if used > limits[name]
    ]


def check_fit(resources: Resources, board: Board, budget: Budget, source: str) -> None:
    """Fail a core that is too large. `source` says who counted, such as "Yosys"."""
    if over := excesses(resources, board, budget):
        raise CheckError(
            f"The design does not fit. {source} counts {'; and '.join(over)}.",
            "Lower target.fps, use fewer neurons or bits, or allow a larger budget or board.",
        )


def _room(board: Board) -> dict[str, int]:
    shell = asdict(SHELL[board.family])
    return {name: count - shell[name] for name, count in asdict(board.capacity).items()}
