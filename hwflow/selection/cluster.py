"""Trains stacks on a Dask cluster. Data and results go over its connections, never by file."""

import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property
from math import ceil

from distributed import Client, Future, KilledWorker

from hwflow.basics.progress import Progress
from hwflow.data.dataset import TrainingData
from hwflow.selection.workers import CANDIDATES_PER_THREAD, Stack, software
from hwflow.training.state import Outcome
from hwflow_board.errors import HwflowError, InputError, ToolError

_POLL_SECONDS = 0.1
_RESUME = "Finished candidates are stored, so the same command will go on from here."
_INSTALL = "Give the scheduler and every worker this machine's Python and packages."


class ClusterWorkers:
    """Connects only when something is left to train."""

    def __init__(self, data: TrainingData, address: str) -> None:
        self._data = data
        self._address = address

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    def stack_size(self, candidates: int) -> int:
        threads = self._threads()
        # Workers of a batch queue come late. Until then, assume that there will be many.
        return min(CANDIDATES_PER_THREAD, ceil(candidates / threads) if threads else 4)

    def train(
        self, stacks: Iterable[Stack], progress: Progress
    ) -> Iterator[tuple[int, list[Outcome]]]:
        positions = {}
        for position, stack in enumerate(stacks):
            with self._explained():
                positions[self._submit(_train, self._shared_data, stack, software())] = position
        while positions:
            if future := next(filter(Future.done, positions), None):
                yield positions.pop(future), self._outcomes(future)
            else:
                waiting = "at the Dask scheduler" if self._threads() else "wait for a Dask worker"
                progress(0, 1, f"{len(positions)} stacks {waiting}")
                time.sleep(_POLL_SECONDS)

    def _threads(self) -> int:
        with self._explained():
            return int(sum(self._client.nthreads().values()))

    def _outcomes(self, future: Future) -> list[Outcome]:
        with self._explained():
            # A worker's own OSError, such as a full disk, is no lost connection.
            if isinstance(error := future.exception(), OSError):
                raise ToolError(f"A Dask worker failed: {error}", f"See its log. {_RESUME}")
            return list(future.result())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except HwflowError:
            raise
        except KilledWorker as error:
            raise ToolError(
                f"One stack was running on {error.allowed_failures + 1} Dask workers as they died.",
                f"Give the workers more memory or wall time; their logs say which. {_RESUME}",
            ) from error
        except (CancelledError, OSError) as error:
            raise ToolError(
                f"The connection to the Dask scheduler at {self._address} was lost.",
                f"Start it again. {_RESUME}",
            ) from error
        except Exception as error:
            raise ToolError(
                f"The Dask cluster could not train a stack: {error!r:.500}", f"{_INSTALL} {_RESUME}"
            ) from error

    @cached_property
    def _client(self) -> Client:
        try:
            return Client(self._address, set_as_default=False)
        except ValueError as error:
            raise InputError(
                f"search.scheduler = {self._address!r} is no Dask address: {error}",
                'Write it as "tcp://host:port".',
            ) from error
        except OSError as error:
            raise ToolError(
                f"No Dask scheduler answers at {self._address}.",
                "Start one with `dask scheduler`, or remove search.scheduler to train here.",
            ) from error

    @cached_property
    def _shared_data(self) -> Future:
        # Scattered data dies with its worker. The scheduler keeps a task, and can run it again.
        return self._submit(_hold, self._data)

    def _submit(self, *call: object) -> Future:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of large graphs
            return self._client.submit(*call, pure=False)


def _hold(data: TrainingData) -> TrainingData:
    return data


def _train(data: TrainingData, stack: Stack, wanted: dict[str, str]) -> list[Outcome]:
    if other := [name for name, version in software().items() if version != wanted.get(name)]:
        raise ToolError(
            f"A Dask worker has another version of {' and '.join(other)} than this machine.",
            _INSTALL,
        )
    return stack.train(data, threads=1)
