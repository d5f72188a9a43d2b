"""Sparse matrices that are built a part at a time, in mapped files."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from app.engine.arrays import Sparse, offsets, row_ids, runs, sparse

ENTRIES_AT_ONCE = 1_000_000


def _mapped(folder: Path, size: int, dtype: DTypeLike) -> NDArray[Any]:
    with TemporaryFile(dir=folder) as file:
        return np.memmap(file, dtype, "w+", shape=max(size, 1))[:size]


def stacked(folder: Path, parts: Iterable[Sparse], entries: int, width: int) -> Sparse:
    """Stacks sparse matrices of `width` columns, with `entries` entries in all, into one that is mapped in `folder`."""
    data, indices = _mapped(folder, entries, np.float64), _mapped(folder, entries, np.int32)
    lengths, start = [], 0
    for part in parts:
        data[start : start + part.nnz], indices[start : start + part.nnz] = part.data, part.indices
        lengths.append(np.diff(part.indptr))
        start += part.nnz
    return sparse(data, indices, offsets(np.concatenate(lengths)), width)


def transposed(folder: Path, matrix: Sparse) -> Sparse:
    height, width = matrix.shape
    starts = range(0, matrix.nnz, ENTRIES_AT_ONCE)
    counts = (np.bincount(matrix.indices[start : start + ENTRIES_AT_ONCE], minlength=width) for start in starts)
    indptr = offsets(sum(counts, np.zeros(width, np.int64)))
    data, indices = _mapped(folder, matrix.nnz, matrix.dtype), _mapped(folder, matrix.nnz, np.int32)
    free = indptr[:-1].copy()
    for first, stop in runs(matrix.indptr, ENTRIES_AT_ONCE):
        part = matrix[first:stop].tocsc()
        places = (free - part.indptr[:-1])[row_ids(part.indptr)] + np.arange(part.nnz)
        data[places], indices[places] = part.data, part.indices + first
        free += np.diff(part.indptr)
    return sparse(data, indices, indptr, height)
