"""Runs work on as many threads as this process lets BLAS have."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def in_parts(size: int, step: int, work: Callable[[int, int], T]) -> list[T]:
    """Calls `work(start, stop)` for each part of a range, and returns the results in order."""
    if size <= step:
        return [work(0, size)]
    threads = min((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda start: work(start, min(start + step, size)), range(0, size, step)))
