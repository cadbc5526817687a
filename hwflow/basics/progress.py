"""How a stage tells its caller how far it is, without printing."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]
"""Takes the steps done, the steps in all, and a short note."""


def silent(done: int, total: int, note: str) -> None:
    """Progress that nobody watches."""
