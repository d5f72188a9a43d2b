"""Runs work on as many threads as this process lets BLAS have."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from app.engine.arrays import Floats, Ints
from app.engine.runtime.cgroups import core_limits

T = TypeVar("T")
EVEN_PARTS = 64
_POOL = "part"


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def usable_cores() -> int:
    """The machine's, or as many as the container's quota pays for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *core_limits()])


def keep_to_one_thread() -> None:
    """For a server, whose small products only lose by waking threads that then spin."""
    # scipy has a BLAS of its own, which is loaded later and reads this.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threadpool_limits(1, "blas")


def _thread_count() -> int:
    if libraries := _blas().info():
        return int(min(library["num_threads"] for library in libraries))
    # Apple's BLAS has no count of threads to read or to lower.
    return 1 if threading.current_thread().name.startswith(_POOL) else usable_cores()


def _between(bounds: Sequence[int], work: Callable[[int, int], T]) -> list[T]:
    threads = _thread_count()
    if threads == 1 or len(bounds) == 2:
        return list(map(work, bounds, bounds[1:]))
    with _blas().limit(limits=1), ThreadPoolExecutor(threads, _POOL) as pool:
        return list(pool.map(work, bounds, bounds[1:]))


def step_bounds(size: int, step: int) -> list[int]:
    return [*range(0, max(size, 1), step), size]


def even_bounds(costs: Ints | Floats, parts: int) -> list[int]:
    """The bounds of at most so many ranges of like cost."""
    sums = np.cumsum(costs)
    inner: Any = np.searchsorted(sums, np.linspace(0, sums[-1], parts + 1)[1:-1]) if len(sums) else []
    return [0, *sorted({*map(int, inner)} - {0, len(costs)}), len(costs)]


def in_parts(size: int, step: int, work: Callable[[int, int], T]) -> list[T]:
    """Calls `work(start, stop)` for each part of a range, and returns the results in order."""
    return _between(step_bounds(size, step), work)


def in_even_parts(costs: Ints | Floats, work: Callable[[int, int], T]) -> list[T]:
    """Like `in_parts`, with parts of like cost, since a few popular items hold most of the rows."""
    return _between(even_bounds(costs, EVEN_PARTS), work)


def side_by_side(*works: Callable[[], T]) -> list[T]:
    """Runs each on a thread of its own if there are threads to spare, and returns their results in order."""
    return _between(range(len(works) + 1), lambda k, _: works[k]())
