"""BLAS's own threads. Training gives each network one, so no result depends on the cores."""

from contextlib import AbstractContextManager

import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls, so that limits reach it)
from threadpoolctl import threadpool_info, threadpool_limits


def blas_threads() -> int:
    """As many as the machine and OMP_NUM_THREADS allow."""
    found = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return max(found, default=1)


def one_blas_thread() -> AbstractContextManager[object]:
    return threadpool_limits(1, user_api="blas")
