"""Shows the flow's progress: bars in a terminal, and plain lines in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from hwflow.basics.progress import Progress
from hwflow.flow.observer import Observer

_LOG_INTERVAL_S = 5


def observer_for(quiet: bool) -> Observer:
    return Observer() if quiet else Terminal()


class Terminal(Observer):
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, force_jupyter=False)
        self._bars = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(24),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.fields[note]}", markup=False),
            console=self._console,
            transient=True,
        )
        self._live = self._console.is_interactive
        self._lock = threading.Lock()

    @contextmanager
    def stage(self, title: str) -> Iterator[Progress]:
        start = logged = time.monotonic()

        def progress(done: int, total: int, note: str) -> None:
            nonlocal logged
            self._bars.update(task, completed=done, total=total, note=note)
            if not self._live and (logged == start or time.monotonic() > logged + _LOG_INTERVAL_S):
                logged = time.monotonic()
                self.note(f"{title}: {done}/{total} {note}")

        with self._lock:
            task = self._bars.add_task(title, total=None, note="")
            if self._live:
                self._bars.start()
        try:
            yield progress
        finally:
            with self._lock:
                self._bars.remove_task(task)
                if self._live and not self._bars.tasks:
                    self._bars.stop()
        self._print(f"{title}: {time.monotonic() - start:.1f} s", "green")

    def reused(self, title: str) -> None:
        self._print(f"{title}: reused", "dim")

    def note(self, text: str) -> None:
        self._print(f"  {text}", None)

    def _print(self, text: str, style: str | None) -> None:
        self._console.print(text, style=style, soft_wrap=True)
