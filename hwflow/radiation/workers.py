"""Cuts work into small jobs, and spreads them over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_CACHED_VALUES = 2**17  # of one array in flight, so that a few of them stay in the CPU's cache


def cache_blocks(rows: int, width: int) -> list[slice]:
    size = max(256, _CACHED_VALUES // width)
    return [slice(start, start + size) for start in range(0, rows, size)]


def map_in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """In order. It takes over as many threads as BLAS has, whose matrices here are too small."""
    blas = ThreadpoolController().select(user_api="blas")
    threads = max((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, jobs)
