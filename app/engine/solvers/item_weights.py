"""Sparse items × items matrices whose entry (j, i) says how much having j speaks for i."""

import numpy as np
from scipy.sparse import coo_array, vstack

from app.engine.arrays import Floats, Ints, Sparse, offsets, row_ids, sparse, totals, with_values
from app.engine.data.evidence import Evidence
from app.engine.data.state import DatasetState
from app.engine.runtime.threads import in_parts

CELLS_AT_ONCE = 1 << 21
# Added to each item's count when counts are divided, so that one chance meeting of two rare items says little.
SHRINKAGE = 5


def largest_of_dense(block: Floats, k: int) -> Sparse:
    if k >= block.shape[1]:
        matrix = sparse(
            block.ravel(),
            np.tile(np.arange(k := block.shape[1], dtype=np.int32), len(block)),
            np.arange(len(block) + 1) * k,
            k,
        )
        matrix.eliminate_zeros()
        return matrix
    columns = np.sort(np.argpartition(-np.abs(block), k - 1, axis=1)[:, :k], axis=1)
    values = np.take_along_axis(block, columns, axis=1).astype(np.float32)
    matrix = sparse(values.ravel(), columns.ravel(), np.arange(len(block) + 1) * k, block.shape[1])
    matrix.eliminate_zeros()
    return matrix


def _largest_of_sparse(block: Sparse, k: int, first_row: int = 0) -> Sparse:
    row = row_ids(block.indptr)
    values = np.where(block.indices == row + first_row, 0, block.data).astype(np.float32)
    for long in np.flatnonzero(np.diff(block.indptr) > k):
        own = values[block.indptr[long] : block.indptr[long + 1]]
        own[np.argpartition(-np.abs(own), k)[k:]] = 0
    kept = values != 0
    indptr = offsets(np.bincount(row[kept], minlength=block.shape[0]))
    return sparse(values[kept], block.indices[kept], indptr, block.shape[1]).sorted_indices()


def among_all(item_weights: Sparse, items: Ints, size: int) -> Sparse:
    """From links among `items`, which are in order, to links among all."""
    lengths = np.zeros(size, np.int64)
    lengths[items] = np.diff(item_weights.indptr)
    return sparse(item_weights.data, items[item_weights.indices], offsets(lengths), size)


def damped(matrix: Sparse, damping: float) -> Sparse:
    """Scaled so that in XᵀX a user with n items weighs n^−damping, with a mean of 1 over the entries.

    A long history says less about each pair of its items.
    """
    weights = np.diff(matrix.indptr)[row_ids(matrix.indptr)].astype(np.float64) ** -damping
    scales = np.sqrt(np.asarray(weights / weights.mean() if len(weights) else weights, np.float32))
    return with_values(matrix, (matrix.data * scales).astype(np.float32))


def basket_matrix(state: DatasetState) -> Sparse:
    """Orders × items, for the orders that hold two items or more."""
    rows = state.histories.whole()
    bought = (rows.order != 0) & (state.policy.weights[rows.type] * rows.value.clip(min=0) > 0)
    # Two users may each have an order of one id.
    code = np.unique(rows.order[bought], return_inverse=True)[1]
    orders, basket = np.unique(row_ids(rows.indptr)[bought].astype(np.int64) << 32 | code, return_inverse=True)
    matrix = coo_array(
        (np.ones(len(basket)), (basket, rows.item[bought])), shape=(len(orders), len(state.catalog))
    ).tocsr()
    matrix = matrix[np.flatnonzero(np.diff(matrix.indptr) > 1)]
    return with_values(matrix, np.ones(matrix.nnz))


def cosine_weights(matrix: Sparse, k: int) -> Sparse:
    """The square of the shrunk cosine, which leaves little to any but the closest items."""
    rows = damped(matrix, 0.5)
    columns, size = rows.T.tocsr(), matrix.shape[1]
    norms = np.sqrt(totals(rows.indices, rows.data**2, size)).astype(np.float32)

    def part(start: int, stop: int) -> Sparse:
        block = columns[start:stop] @ rows
        block.data /= np.repeat(norms[start:stop], np.diff(block.indptr)) * norms[block.indices] + SHRINKAGE
        return _largest_of_sparse(with_values(block, block.data**2), k, start)

    return vstack(in_parts(size, max(CELLS_AT_ONCE // size, 64), part), format="csr")


def sequence_weights(
    history: Evidence, size: int, window: int, half_life: float, directions: tuple[float, float], k: int
) -> Sparse:
    """How often i came within `window` steps after j, over √(count of j × count of i). Each step counts for less.

    `directions` are the weights of coming after and of coming before.
    """
    user, item, counts = row_ids(history.indptr), history.item, totals(history.item, None, size) + SHRINKAGE
    by_item = np.argsort(item, kind="stable")
    starts = offsets(np.bincount(item, minlength=size))
    steps = np.concatenate(
        [sign * np.arange(1, window + 1) for sign, weight in zip((1, -1), directions, strict=True) if weight]
    )
    weights = (np.exp2((1 - np.abs(steps)) / half_life) * np.where(steps > 0, *directions)).astype(np.float32)

    def part(start: int, stop: int) -> Sparse:
        sources = by_item[starts[start] : starts[stop]]
        targets = sources[:, None] + steps
        inside = (targets >= history.indptr[user[sources], None]) & (targets < history.indptr[user[sources] + 1, None])
        row, step = np.nonzero(inside)
        block = coo_array(
            (weights[step], (item[sources[row]] - start, item[targets[inside]])), shape=(stop - start, size)
        ).tocsr()
        block.data /= np.sqrt(counts[start:stop][row_ids(block.indptr)] * counts[block.indices])
        return _largest_of_sparse(block, k, start)

    return vstack(
        in_parts(size, int(max(size * CELLS_AT_ONCE // max(len(item) * len(steps) * 4, 1), 16)), part), format="csr"
    )


def content_weights(vectors: Sparse, items: Ints, k: int) -> Sparse:
    """The cube of the cosine of unit vectors, among `items`."""
    chosen = vectors[items].astype(np.float32)

    def part(start: int, stop: int) -> Sparse:
        features = np.unique(chosen[start:stop].indices)
        block = np.ascontiguousarray((chosen[:, features] @ chosen[start:stop][:, features].toarray().T).T).clip(min=0)
        np.fill_diagonal(block[:, start:], 0)
        largest = largest_of_dense(block, k)
        return with_values(largest, largest.data**3)

    parts = in_parts(len(items), max(CELLS_AT_ONCE // len(items), 32), part)
    return among_all(vstack(parts, format="csr"), items, vectors.shape[0])
