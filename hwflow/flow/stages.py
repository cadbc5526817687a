"""Runs a stage only if the store lacks its result."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hwflow.basics.digest import source_digest
from hwflow.basics.progress import Progress
from hwflow.basics.store import Store
from hwflow.flow.observer import Observer

Facts = dict[str, Any]

_RECORD = "stage.json"
_EVERY_STAGE_USES = ("hwflow_board", "hwflow.basics", "hwflow.flow")


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    command: str  # its key in the results' `seconds`: the first command that needs it, if any
    packages: Sequence[str]  # the code that shapes its result: hwflow's own,
    libraries: Sequence[str] = ()  # and that of others


@dataclass(frozen=True)
class Product:
    folder: Path
    facts: Facts


@dataclass
class StageRunner:
    observer: Observer
    store: Store = field(default_factory=Store)
    # A reused stage counts the time that it took when it ran.
    seconds: dict[str, float] = field(default_factory=dict)

    def obtain(
        self, stage: Stage, inputs: object, work: Callable[[Path, Progress], Facts]
    ) -> Product:
        """`work` fills a folder and returns plain data. `inputs` is all else that it depends on."""
        ran = False

        def build(folder: Path) -> None:
            nonlocal ran
            ran, start = True, time.perf_counter()
            with self.observer.stage(stage.title) as progress:
                facts = work(folder, progress)
            record = {"facts": facts, "seconds": time.perf_counter() - start}
            (folder / _RECORD).write_text(json.dumps(record))

        code = [source_digest(package) for package in (*_EVERY_STAGE_USES, *stage.packages)]
        versions = [version(library) for library in ("numpy", *stage.libraries)]
        folder = self.store.obtain(stage.name, [inputs, code, versions], build)
        if not ran:
            self.observer.reused(stage.title)
        record = json.loads((folder / _RECORD).read_bytes())
        total = self.seconds.get(stage.command, 0) + record["seconds"]
        self.seconds[stage.command] = round(total, 2)
        return Product(folder, record["facts"])
