"""How the flow tells its caller what it is doing."""

from collections.abc import Iterator
from contextlib import contextmanager

from hwflow.basics.progress import Progress, silent


class Observer:
    """Hears nothing; a subclass shows it."""

    @contextmanager
    def stage(self, title: str) -> Iterator[Progress]:
        """Surrounds a stage that has to run. Two may run at once."""
        yield silent

    def reused(self, title: str) -> None:
        """A stage was current."""

    def note(self, text: str) -> None:
        """Something that the user should know."""
