"""Where training runs: on this machine, or on a cluster. The mathematics is the same, and so are the results.

A heavy step is a function `work(start, stop)` that returns its result for a range of rows and changes nothing else.
`spread` runs it on this process's threads, or within `working_on(cluster)` on the executors. There the functions that
build an array with an entry for each of a dataset's rows go a block at a time, into a file that the executors map.
A step that cannot be divided runs `elsewhere`, and its large arrays come back as files too. So the driver holds neither
the rows nor the model.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import vstack

from app.engine.arrays import Floats, Ints, Sparse, offsets, row_ids, runs, sparse
from app.engine.runtime import threads

T = TypeVar("T")
# On a cluster, the driver reads about this many entries at a time, and one result covers about this many rows at most.
ENTRIES_AT_ONCE, ROWS_IN_A_RESULT = 500_000, 250_000


class WordPlan(NamedTuple):
    """The settings of skip-gram Word2Vec."""

    vector_size: int
    window: int
    min_count: int
    epochs: int


class Cluster(Protocol):
    @property
    def tasks(self) -> int:
        """How many parts keep all the executors busy."""

    def run(self, bounds: Sequence[int], work: Callable[[int, int], T]) -> Iterator[T]:
        """The results of `work` between each bound and the next, in order. Their large arrays are read-only."""

    def zeros(self, size: int, dtype: DTypeLike) -> NDArray[Any]:
        """An array in a file that the executors can map."""

    def joined(self, parts: Iterable[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        """As `joined_columns`, in such files."""

    def word_vectors(self, documents: list[list[str]], plan: WordPlan) -> tuple[list[str], Floats]: ...


_current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def current() -> Cluster | None:
    return _current.get()


@contextmanager
def working_on(cluster: Cluster | None) -> Iterator[None]:
    """It holds for this thread alone."""
    token = _current.set(cluster)
    try:
        yield
    finally:
        _current.reset(token)


def spread(costs: Ints | Floats, work: Callable[[int, int], T], on_threads: bool = True) -> Iterable[T]:
    """The results of `work` for ranges of like cost, in order. Without `on_threads`, one machine takes one range."""
    if cluster := current():
        return cluster.run(threads.even_bounds(costs, max(cluster.tasks, len(costs) // ROWS_IN_A_RESULT)), work)
    return threads.in_even_parts(costs, work) if on_threads else [work(0, len(costs))]


def spread_in_steps(size: int, step: int, work: Callable[[int, int], T]) -> Iterable[T]:
    """The same for ranges of one length, which bounds the memory that `work` takes."""
    cluster = current()
    return cluster.run(threads.step_bounds(size, step), work) if cluster else threads.in_parts(size, step, work)


def elsewhere(work: Callable[[], T]) -> T:
    """On one executor, for a step that cannot be divided and takes much memory. All that it refers to is sent there."""
    return next(cluster.run([0, 1], lambda *_: work())) if (cluster := current()) else work()


def side_by_side(*works: Callable[[], T]) -> list[T]:
    """On a cluster they take turns, as other threads would neither use it nor stop when the driver is interrupted."""
    return [work() for work in works] if current() else threads.side_by_side(*works)


def zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    return cluster.zeros(size, dtype) if (cluster := current()) else np.zeros(size, dtype)


def spans(indptr: Ints) -> Iterable[tuple[int, int]]:
    """The first and the stop of each run of rows that this process may hold. On one machine, that is all of them."""
    return runs(indptr, ENTRIES_AT_ONCE) if current() else [(0, len(indptr) - 1)]


def row_range(matrix: Sparse, start: int, stop: int) -> Sparse:
    return matrix if stop - start == matrix.shape[0] else matrix[start:stop]


def blocks(matrix: Sparse) -> Iterator[Sparse]:
    return (row_range(matrix, *span) for span in spans(matrix.indptr))


def by_blocks(function: Callable[[NDArray[Any]], NDArray[Any]], array: NDArray[Any]) -> NDArray[Any]:
    """`function(array)`, for a function that makes each row of its result from the same row of the array."""
    if not current() or array.size <= ENTRIES_AT_ONCE:
        return function(array)
    step = max(ENTRIES_AT_ONCE * len(array) // array.size, 1)
    return joined(function(array[start : start + step]) for start in range(0, len(array), step))


def joined_columns(parts: Iterable[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """The first arrays of all parts end to end, then the second ones, and so on. There is at least one part."""
    if cluster := current():
        return cluster.joined(parts)
    # One column at a time, so that its parts are freed before the next is joined.
    columns, whole = list(zip(*parts, strict=True)), []
    del parts
    while columns:
        whole.append(column[0] if len(column := columns.pop(0)) == 1 else np.concatenate(column))
    return whole


def joined(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    return joined_columns((part,) for part in parts)[0]


def stacked(parts: Iterable[Sparse], width: int) -> Sparse:
    """The rows of these matrices, one after another."""
    if not current():
        matrices = list(parts)
        return matrices[0] if len(matrices) == 1 else vstack(matrices, format="csr")
    columns = ((part.data, part.indices.astype(np.int32, copy=False), np.diff(part.indptr)) for part in parts)
    data, indices, lengths = joined_columns(columns)
    return sparse(data, indices, offsets(lengths), width)


def transposed(matrix: Sparse) -> Sparse:
    if not current():
        return matrix.T.tocsr()
    height, width = matrix.shape
    indptr = offsets(sum(np.bincount(block.indices, minlength=width) for block in blocks(matrix)))
    data, indices, free = zeros(matrix.nnz, matrix.dtype), zeros(matrix.nnz, np.int32), indptr[:-1].copy()
    for first, stop in spans(matrix.indptr):
        part = row_range(matrix, first, stop).tocsc()
        places = (free - part.indptr[:-1])[row_ids(part.indptr)] + np.arange(part.nnz)
        data[places], indices[places] = part.data, part.indices + first
        free += np.diff(part.indptr)
    return sparse(data, indices, indptr, height)
