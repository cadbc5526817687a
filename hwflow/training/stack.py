"""Trains many candidates at once. Those of one seed share their batches."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor

from threadpoolctl import ThreadpoolController

from hwflow.basics.progress import Progress, silent
from hwflow.data.dataset import TrainingData
from hwflow.training.batches import Examples
from hwflow.training.fused import FusedLearner
from hwflow.training.loop import CURVE_POINTS, Stop, fit
from hwflow.training.quantisers import Quantisers
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow.training.state import Outcome, State, initial_state

_GROUP_WEIGHTS = 4_000_000  # bounds the memory that one thread holds


def train_stack(
    data: TrainingData,
    candidates: Sequence[Candidate],
    recipe: Recipe,
    *,
    stop: Stop | None = None,
    curve_points: int = CURVE_POINTS,
    initial: Sequence[State | None] | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> list[Outcome]:
    """An outcome for each candidate, in order. `threads` defaults to as many as BLAS may use.

    Candidates are scored, and `stop` is asked, after up to `curve_points` evenly spaced epochs.
    """
    import scipy.linalg  # noqa: F401  (loads Numba's BLAS, which the limit below must reach)

    blas = ThreadpoolController().select(user_api="blas")
    threads = threads or max((library["num_threads"] for library in blas.info()), default=1)
    grids = [Quantisers.of(candidate).inputs for candidate in candidates]
    examples = {grid: Examples(data, grid) for grid in set(grids)}
    lock, cancelled, done = threading.Lock(), threading.Event(), 0

    def advance(epochs: int, note: str) -> None:
        nonlocal done
        if cancelled.is_set():
            raise CancelledError
        if epochs:
            with lock:
                done += epochs
                progress(done, len(candidates) * recipe.epochs, note)

    def train(group: list[int]) -> dict[int, Outcome]:
        members = [candidates[index] for index in group]
        states = [
            (initial and initial[index]) or initial_state(data, candidates[index], recipe)
            for index in group
        ]
        learner = FusedLearner(members, states, recipe)
        found = fit(
            learner,
            members,
            examples[grids[group[0]]],
            recipe,
            stop=stop,
            curve_points=curve_points,
            advance=advance,
        )
        return dict(zip(group, found, strict=True))

    outcomes: dict[int, Outcome] = {}
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
        try:
            for found in pool.map(train, _groups(data, candidates, threads)):
                outcomes |= found
        finally:
            cancelled.set()
    return [outcomes[index] for index in range(len(candidates))]


def _groups(data: TrainingData, candidates: Sequence[Candidate], threads: int) -> list[list[int]]:
    """Indices of candidates that see the same batches, split so that each thread has work."""
    weights = [candidate.shape(data).weights for candidate in candidates]
    share = min(sum(weights) / threads, _GROUP_WEIGHTS)
    alike = defaultdict(list)
    for index, candidate in enumerate(candidates):
        alike[candidate.seed, candidate.input_bits].append(index)
    groups = []
    for indices in alike.values():
        parts = min(max(round(sum(weights[index] for index in indices) / share), 1), len(indices))
        groups += [indices[part::parts] for part in range(parts)]
    return groups
