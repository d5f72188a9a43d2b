"""Array types, and the few operations on them that every part of the engine needs."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.engine.kernels import ranking

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = csr_array
Arrays: TypeAlias = Mapping[str, NDArray[Any]]

NO_INDICES: Ints = np.zeros(0, np.int32)


def padded(values: NDArray[Any], size: int, fill: float = 0) -> NDArray[Any]:
    """Extends an array that was made when there were fewer items."""
    if len(values) >= size:
        return values[:size]
    return np.concatenate([values, np.full(size - len(values), fill, values.dtype)])


def with_entries(array: NDArray[Any], size: int, positions: Any, values: Any) -> NDArray[Any]:
    """The array cut or extended to `size`, with these values at these positions. It is copied only if it changes."""
    positions, values = np.asarray(positions, np.int64), np.asarray(values, array.dtype)
    if size == len(array) and array[positions].tobytes() == values.tobytes():
        return array
    result, within = np.concatenate([array[:size], np.zeros(max(size - len(array), 0), array.dtype)]), positions < size
    result[positions[within]] = values[within]
    return result


def looked_up(values: Floats, indices: Ints, fill: float) -> Floats:
    """`values[indices]`, with `fill` for an index that the array does not cover."""
    covered = (indices >= 0) & (indices < len(values))
    found = np.full(len(indices), fill, np.float64)
    found[covered] = values[indices[covered]]
    return found


def places_in(ordered: Ints, items: Ints) -> Ints:
    """Where each item is in an ascending array, or −1."""
    if not len(ordered):
        return np.full(len(items), -1)
    places = ordered.searchsorted(items)
    return np.where(ordered.take(places, mode="clip") == items, places, -1)


def pair_codes(first: Ints, second: Ints) -> Ints:
    """One number for each pair, such as a user and an item. The numbers sort by the first, then by the second."""
    return first.astype(np.int64) << 32 | second


def ratio(top: Any, bottom: Any, undefined: float = np.nan) -> Floats:
    result = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), undefined, np.float64)
    np.divide(top, bottom, out=result, where=bottom != 0)
    return result


def totals(groups: Ints, values: Any, size: int) -> Floats:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def offsets(lengths: Any) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def kept_offsets(indptr: Ints, kept: Mask) -> Ints:
    """The offsets of rows from which only these entries are kept."""
    return np.searchsorted(kept.nonzero()[0], indptr)


def runs(indptr: Ints, size: int) -> Iterator[tuple[int, int]]:
    """The first and the stop of runs of whole rows, of about `size` entries each. Together they hold every row."""
    holders = np.searchsorted(indptr, np.arange(size, indptr[-1], size), "right") - 1
    return pairwise([*sorted({0, *holders.tolist()}), len(indptr) - 1])


def row_ids(indptr: Ints) -> Ints:
    """The row of each entry."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def entries(indptr: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The positions of these rows' entries, and for each the place of its row in `rows`."""
    starts = indptr[rows]
    lengths = indptr[rows + 1] - starts
    places = np.repeat(np.arange(len(rows)), lengths)
    return np.arange(len(places)) + (starts - np.cumsum(lengths) + lengths)[places], places


def rank_in_group(groups: Ints) -> Ints:
    """0, 1, 2, … within each run of a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def best_of_rows(scores: Floats, eligible: Mask, floor: float, n: int) -> tuple[Ints, Floats]:
    """Each row's n best eligible items from the floor up, and their scores. A place that stays empty holds −1."""
    items, values = np.empty((len(scores), n), np.int32), np.empty((len(scores), n), np.float32)
    ranking.best_of_rows(scores, eligible, floor, items, values)
    return items, values


def best_eligible(scores: Floats, eligible: Mask, floor: float, n: int, ties: Floats | None = None) -> Ints:
    """`top` of the eligible items whose scores reach the floor."""
    if ties is None and scores.dtype == np.float32 and 0 < n <= 200:
        items: Ints = best_of_rows(np.ascontiguousarray(scores)[None], eligible, floor, n)[0][0]
        return items if items[-1] >= 0 else items[items >= 0]
    eligible = eligible[: len(scores)]
    if 8 * np.count_nonzero(eligible) < len(eligible):
        candidates = eligible.nonzero()[0]
        return top(scores, candidates[scores[candidates] >= floor], n, ties)
    return top(scores, (eligible & (scores >= floor)).nonzero()[0], n, ties)


def grown(array: NDArray[Any], size: int, fill: float = 0) -> NDArray[Any]:
    """The array, extended to this size in place. It owns its memory, or came from here."""
    if len(array) >= size:
        return array
    buffer = array.base
    if not (type(buffer) is np.ndarray and buffer.ndim == 1 and len(buffer) >= size and buffer.flags.writeable):
        buffer = np.empty(size + size // 8 + 16, array.dtype)
        buffer[: len(array)] = array
    buffer[len(array) : size] = fill
    return buffer[:size]


def top(scores: Floats, candidates: Ints, n: int, ties: Floats | None = None) -> Ints:
    """The n best candidates in order. Equal scores go by the larger of `ties`, then as in `candidates`."""
    if n <= 0:
        return NO_INDICES
    values = scores[candidates]
    if len(candidates) > n:
        reaching = values >= np.partition(values, -n)[-n]
        candidates, values = candidates[reaching], values[reaching]
    order = np.argsort(-values, kind="stable") if ties is None else np.lexsort((-ties[candidates], -values))
    return candidates[order[:n]]


def sparse(data: Any, indices: Any, indptr: Any, width: int) -> Sparse:
    # scipy widens both index arrays, by copying, if either is wide.
    index = np.int32 if len(data) < 2**31 else np.int64
    return csr_array((data, np.asarray(indices, index), np.asarray(indptr, index)), shape=(len(indptr) - 1, width))


def with_values(matrix: Sparse, values: Any) -> Sparse:
    """The same entries with other values. Unlike scipy's arithmetic, this keeps zeros: 0 is a rating."""
    return sparse(values, matrix.indices, matrix.indptr, matrix.shape[1])


def without_empty_rows(matrix: Sparse) -> Sparse:
    """It shares the entries."""
    indptr = np.append(0, matrix.indptr[1:][np.diff(matrix.indptr) > 0])
    return sparse(matrix.data, matrix.indices, indptr, matrix.shape[1])


def with_rows(matrix: Sparse, size: int, rows: Ints, fresh: Sparse) -> Sparse:
    """A copy of the matrix, extended to `size` rows, with `fresh[k]` as row `rows[k]`.

    `rows` is in order, and holds every row that is new.
    """
    indptr = padded(matrix.indptr, size + 1, matrix.nnz)
    growth = np.diff(fresh.indptr) - (indptr[rows + 1] - indptr[rows])
    # The runs of entries that stay lie before, between and after the replaced rows.
    kept = list(map(slice, [0, *indptr[rows + 1].tolist()], [*indptr[rows].tolist(), indptr[size]]))
    given = [*map(slice, fresh.indptr[:-1].tolist(), fresh.indptr[1:].tolist()), slice(0)]
    data, indices = (
        np.concatenate([run for stays, comes in zip(kept, given, strict=True) for run in (old[stays], new[comes])])
        for old, new in ((matrix.data, fresh.data), (matrix.indices, fresh.indices.astype(matrix.indices.dtype)))
    )
    shifts = np.repeat(offsets(growth), np.diff(rows, prepend=-1, append=size))
    return sparse(data, indices, indptr + shifts, matrix.shape[1])


def row_totals(matrix: Sparse, values: Any) -> Floats:
    return np.asarray(with_values(matrix, values) @ np.ones(matrix.shape[1]))


def packed(name: str, matrix: Sparse) -> dict[str, NDArray[Any]]:
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": np.array(matrix.shape)}
    return {f"{name}.{part}": array for part, array in parts.items()}


def unpacked(name: str, arrays: Arrays) -> Sparse:
    data, indices, indptr, shape = (arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr", "shape"))
    return sparse(data, indices, indptr, int(shape[1]))
