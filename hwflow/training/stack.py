"""Trains many candidates at once. Those of one seed share their batches."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import cache

from hwflow.basics.progress import Progress, silent
from hwflow.data.dataset import TrainingData
from hwflow.training.batches import Examples
from hwflow.training.blas import blas_threads, one_blas_thread
from hwflow.training.fused import FusedLearner
from hwflow.training.loop import CURVE_POINTS, Learner, Stop, fit
from hwflow.training.quantisers import Quantisers, muted_features
from hwflow.training.recipe import Recipe
from hwflow.training.spec import Candidate
from hwflow.training.state import Outcome, State, initial_state

_GPU = "cuda"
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
    threads, on_gpu = threads or blas_threads(), _has_gpu()
    views = [
        (Quantisers.of(each).inputs, muted_features(data, each, recipe)) for each in candidates
    ]
    examples = {view: Examples(data, *view) for view in set(views)}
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
        learner = (_gpu_learner if on_gpu else FusedLearner)(members, states, recipe)
        found = fit(
            learner,
            members,
            examples[views[group[0]]],
            recipe,
            stop=stop,
            curve_points=curve_points,
            advance=advance,
        )
        return dict(zip(group, found, strict=True))

    outcomes: dict[int, Outcome] = {}
    # Batched products need one depth and one quantisation; a CPU needs only the same batches.
    kinds = [
        replace(each, hidden=(0,) * len(each.hidden)) if on_gpu else (each.seed, view)
        for each, view in zip(candidates, views, strict=True)
    ]
    groups = _groups(
        kinds, [each.shape(data).weights for each in candidates], 1 if on_gpu else threads
    )
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for job in as_completed([pool.submit(train, group) for group in groups]):
                outcomes |= job.result()
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
    return [outcomes[index] for index in range(len(candidates))]


def _groups(kinds: Sequence[Hashable], weights: Sequence[int], workers: int) -> list[list[int]]:
    """The indices of each kind, split so that every worker has its share of the weights."""
    share = min(sum(weights) / workers, _GROUP_WEIGHTS)
    alike = defaultdict(list)
    for index, kind in enumerate(kinds):
        alike[kind].append(index)
    groups = []
    for indices in alike.values():
        parts = min(max(round(sum(weights[index] for index in indices) / share), 1), len(indices))
        groups += [indices[part::parts] for part in range(parts)]
    return groups


@cache
def _has_gpu() -> bool:
    """Importing PyTorch takes seconds, so it is asked only where NVIDIA's driver is installed."""
    if not shutil.which("nvidia-smi"):
        return False
    import torch

    return bool(torch.cuda.is_available())


def _gpu_learner(
    candidates: Sequence[Candidate], states: Sequence[State], recipe: Recipe
) -> Learner:
    from hwflow.training.autograd import AutogradLearner
    from hwflow.training.padded import PaddedStack

    stack = PaddedStack(Quantisers.of(candidates[0]), states, recipe)
    return AutogradLearner(stack.to(_GPU), candidates[0].adapt(recipe))
