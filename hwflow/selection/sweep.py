"""Trains jobs in stacks and stores each finished one, so that a sweep resumes."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil, inf
from pathlib import Path

from hwflow.basics.digest import digest
from hwflow.basics.progress import Progress, silent
from hwflow.basics.store import Store
from hwflow.data.dataset import TrainingData
from hwflow.selection.trial import Job, Trial
from hwflow.selection.workers import Stack, Workers, software
from hwflow_board.errors import InputError

_STAGE = "candidates"


class OutOfTime(InputError):
    def __init__(self) -> None:
        super().__init__(
            "search.minutes ran out before any network had been screened.",
            "Raise search.minutes or lower search.epochs. What has finished is stored.",
        )


@dataclass
class Sweep:
    data: TrainingData
    store: Store
    workers: Workers
    progress: Progress = silent
    trained: int = 0  # networks trained so far, as against those found in the store
    _deadline: float = inf

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Within this block, training raises `OutOfTime` once that long has passed."""
        outer, self._deadline = self._deadline, min(time.monotonic() + seconds, self._deadline)
        try:
            yield
        finally:
            self._deadline = outer

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def train(self, jobs: Sequence[Job], note: str) -> list[Trial]:
        """A trial for each job, in order. Equal jobs train once."""
        keys = [digest([self.data.digest, software(), job.key]) for job in jobs]
        folders = {key: self.store.find(_STAGE, key) for key in keys}
        found = {key: folder for key, folder in folders.items() if folder}
        missing = {key: job for key, job in zip(keys, jobs, strict=True) if key not in found}
        if missing:
            self._train_missing(missing, found, note)
        return [Trial.load(job.candidate, found[key]) for key, job in zip(keys, jobs, strict=True)]

    def _train_missing(self, jobs: dict[str, Job], stored: dict[str, Path], note: str) -> None:
        self.check_time()
        total = len(stored) + len(jobs)
        groups = self._group(jobs)
        unfinished = set(range(len(groups)))

        def advance(done: int, steps: int, detail: str) -> None:
            self.check_time()
            running = len(groups[min(unfinished)]) * done // max(steps, 1)
            self.progress(len(stored) + running, total, f"{note}: {detail}" if detail else note)

        stacks = (self._stack([jobs[key] for key in keys]) for keys in groups)
        for position, outcomes in self.workers.train(stacks, advance):
            for key, outcome in zip(groups[position], outcomes, strict=True):
                stored[key] = self.store.obtain(_STAGE, key, partial(Trial.save, outcome))
            unfinished.remove(position)
            self.trained += len(outcomes)
            self.progress(len(stored), total, note)

    def _group(self, jobs: dict[str, Job]) -> list[list[str]]:
        """Stacks of about equal size. Candidates of one seed go together: they share batches."""
        alike = defaultdict(list)
        for key, job in sorted(jobs.items(), key=lambda item: item[1].candidate.seed):
            alike[job.recipe, job.stop].append(key)
        most = self.workers.stack_size(len(jobs))
        groups = []
        for keys in alike.values():
            size = ceil(len(keys) / ceil(len(keys) / most))
            groups += [keys[first : first + size] for first in range(0, len(keys), size)]
        return groups

    def _stack(self, jobs: list[Job]) -> Stack:
        initial = [job.initial(self.data) for job in jobs]
        return Stack([job.candidate for job in jobs], jobs[0].recipe, jobs[0].stop, initial)
