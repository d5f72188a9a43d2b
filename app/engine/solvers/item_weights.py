"""Sparse items × items matrices whose entry (j, i) says how much having j speaks for i."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from app.engine.arrays import Floats, Ints, Sparse, kept_offsets, offsets, ratio, row_ids, sparse, totals, with_values
from app.engine.cluster import elsewhere, joined, spans, spread, spread_in_steps, stacked, transposed
from app.engine.data.state import DatasetState
from app.engine.kernels.cooccurrence import closest_by_steps, closest_by_users, regress_on_neighbors

CELLS_AT_ONCE = 1 << 21
# Added to each item's count when counts are divided, so that one chance meeting of two rare items says little.
SHRINKAGE = 5
REGRESSION_SWEEPS = 8
# The budget of one matrix of weights, where it has one.
MOST_WEIGHTS = 20_000_000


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


def among_all(item_weights: Sparse, items: Ints, size: int) -> Sparse:
    """From weights among `items`, which are in order, to weights among all."""
    lengths = np.zeros(size, np.int64)
    lengths[items] = np.diff(item_weights.indptr)
    return sparse(item_weights.data, items[item_weights.indices], offsets(lengths), size)


def damped(matrix: Sparse, damping: float) -> Sparse:
    """Scaled so that in XᵀX a user with n items weighs n^−damping, with a mean of 1 over the entries.

    A long history says less about each pair of its items.
    """

    def weighed(start: int, stop: int) -> tuple[Floats, Ints]:
        lengths = np.diff(matrix.indptr[start : stop + 1])
        return lengths.clip(min=1).astype(np.float64) ** -damping, lengths

    mean = ratio(sum(np.dot(*weighed(*span)) for span in spans(matrix.indptr)), matrix.nnz, 1)

    def scaled(start: int, stop: int) -> Floats:
        weights, lengths = weighed(start, stop)
        values = np.repeat(np.sqrt((weights / mean).astype(np.float32)), lengths)
        values *= matrix.data[matrix.indptr[start] : matrix.indptr[stop]]
        return values

    return with_values(matrix, joined(scaled(*span) for span in spans(matrix.indptr)))


def column_totals(matrix: Sparse, power: int) -> Floats:
    """Each column's sum of its entries to this power. It goes in parts, as counting copies all that it is given."""
    sums = np.zeros(matrix.shape[1])
    for start in range(0, matrix.nnz, CELLS_AT_ONCE):
        part = slice(start, start + CELLS_AT_ONCE)
        sums += totals(matrix.indices[part], matrix.data[part] ** power, len(sums))
    return sums


def basket_matrix(state: DatasetState) -> Sparse:
    """Orders × items, for the orders that hold two items or more."""
    return stacked(_baskets(state), len(state.catalog))


def _baskets(state: DatasetState) -> Iterator[Sparse]:
    for rows in state.histories.parts():
        bought = (rows.order != 0) & (state.policy.weights[rows.type] * rows.value.clip(min=0) > 0)
        # Two users may each have an order of one id.
        code = np.unique(rows.order[bought], return_inverse=True)[1]
        orders, basket = np.unique(row_ids(rows.indptr)[bought].astype(np.int64) << 32 | code, return_inverse=True)
        matrix = coo_array(
            (np.ones(len(basket)), (basket, rows.item[bought])), shape=(len(orders), len(state.catalog))
        ).tocsr()
        matrix = matrix[np.flatnonzero(np.diff(matrix.indptr) > 1)]
        yield with_values(matrix, np.ones(matrix.nnz, np.float32))


def allotted(counts: Ints, k: int, budget: int | None) -> Ints:
    """How many weights each item may keep, given how many rows it has.

    That is k, unless they would add up to more than the budget. It is then shared out by the root of the count, since
    a well-known item is in more histories, and more of its neighbors are more than chance.
    """
    room = np.where(counts > 0, min(k, len(counts)), 0)
    if budget is None or room.sum() <= budget:
        return room
    roots, low, high = np.sqrt(counts), 1e-9, float(k)
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if np.minimum(np.ceil(middle * roots), room).sum() <= budget else (low, middle)
    return np.asarray(np.minimum(np.ceil(low * roots), room), np.int64)


def _closest(kernel: Callable[..., None], counts: Ints, k: int, budget: int | None, *arguments: Any) -> Sparse:
    """Runs a kernel of `cooccurrence` for every item."""
    size, allowed = len(counts), allotted(counts, k, budget)

    def part(start: int, stop: int) -> Sparse:
        scratch = (np.zeros(size, np.float32), np.empty(size + 1, np.int32), np.empty(size, np.float32))
        room = offsets(allowed[start:stop])
        neighbors, sums = np.zeros(room[-1], np.int32), np.zeros(room[-1], np.float32)
        kernel(start, *arguments, *scratch, room, neighbors, sums)
        kept = sums > 0
        return sparse(sums[kept], neighbors[kept], kept_offsets(room, kept), size)

    return stacked(spread(counts + 10, part), size)


def _over_norms(products: Sparse, norms: Floats, shrinkage: float) -> Floats:
    return np.asarray(
        products.data / (np.repeat(norms, np.diff(products.indptr)) * norms[products.indices] + shrinkage)
    )


class Cooccurrence:
    """The k entries of each row of XᵀX that have the largest cosines, for a positive users × items matrix X.

    Without `by_cosine`, they are simply the k largest. With a `budget`, an item keeps what it is `allotted`.
    """

    def __init__(
        self, matrix: Sparse, k: int, damping: float = 0.5, by_cosine: bool = True, budget: int | None = None
    ) -> None:
        rows = damped(matrix, damping)
        columns = transposed(rows)
        self.squares = column_totals(rows, 2).astype(np.float32)
        arguments = (columns.indptr, columns.indices, columns.data, rows.indptr, rows.indices, rows.data)
        norms = np.sqrt(self.squares) if by_cosine else np.ones_like(self.squares)
        self.products = _closest(
            closest_by_users, np.diff(columns.indptr), k, budget, *arguments, norms, float(SHRINKAGE)
        )

    def cosine_weights(self) -> Sparse:
        """The square of the shrunk cosine, which leaves little to any but the closest items."""
        squared = elsewhere(lambda: _over_norms(self.products, np.sqrt(self.squares), SHRINKAGE) ** 2)
        return with_values(self.products, squared)

    def regression_weights(self, regularization: float | Floats) -> Sparse:
        """Each item's non-negative ridge regression on its neighbors alone, as in fsSLIM (Ning and Karypis, 2011).

        Unlike EASE, its cost grows only with the number of items, so it covers a catalog of any size.
        """
        products, diagonal = self.products, (self.squares + regularization).astype(np.float32)
        widest = int(np.diff(products.indptr).max()) + 1

        def part(start: int, stop: int) -> Floats:
            # The kernel writes to these items' entries alone, so the others take no memory.
            weights, own = np.empty(products.indptr[stop], np.float32), slice(products.indptr[start], None)
            weights[own] = 0
            scratch = (
                np.zeros(len(diagonal), np.int32),
                np.empty((widest, widest), np.float32),
                np.zeros(widest, np.float32),
            )
            arguments = (products.indptr, products.indices, products.data, diagonal, REGRESSION_SWEEPS)
            regress_on_neighbors(start, stop, *arguments, *scratch, weights)
            return weights[own].copy()

        weights = joined(spread(np.diff(products.indptr) + 1, part))

        def by_neighbor() -> Sparse:
            matrix = with_values(products, weights).T.tocsr()
            matrix.eliminate_zeros()
            return matrix

        return elsewhere(by_neighbor)


def cosine_weights(matrix: Sparse, k: int, budget: int | None = None) -> Sparse:
    return Cooccurrence(matrix, k, budget=budget).cosine_weights()


class Sequences:
    """Histories as items in order, with the places where each item occurs. History u is `indptr[u]:indptr[u + 1]`."""

    def __init__(self, indptr: Ints, items: Ints, size: int) -> None:
        self._indptr, self._items = indptr, items
        # Items × users. Transposing sorts by counting, which is several times as quick as `argsort`.
        places = joined(np.arange(indptr[start], indptr[stop], dtype=np.int32) for start, stop in spans(indptr))
        self._places = transposed(sparse(places, items, indptr, size))

    def weights(
        self, window: int, half_life: float, directions: tuple[float, float], k: int, budget: int | None = None
    ) -> Sparse:
        """How often i came within `window` steps after j, over √(count of j × count of i). Each step counts for less.

        `directions` are the weights of coming after and of coming before.
        """
        places, counts = self._places, np.diff(self._places.indptr)
        norms = np.sqrt(counts + SHRINKAGE).astype(np.float32)
        decay = np.append(0, np.exp2(-np.arange(window) / half_life))
        after, before = ((weight * decay[: None if weight else 1]).astype(np.float32) for weight in directions)
        arguments = (places.indptr, places.data, places.indices, self._indptr, self._items, after, before, norms, 0.0)
        sums = _closest(closest_by_steps, counts, k, budget, *arguments)
        return with_values(sums, elsewhere(lambda: _over_norms(sums, norms, 0)))


def content_weights(vectors: Sparse, items: Ints, k: int) -> Sparse:
    """The cube of the cosine of unit vectors, among `items`."""
    chosen = vectors[items].astype(np.float32)

    def part(start: int, stop: int) -> Sparse:
        features = np.unique(chosen[start:stop].indices)
        block = np.ascontiguousarray((chosen[:, features] @ chosen[start:stop][:, features].toarray().T).T).clip(min=0)
        np.fill_diagonal(block[:, start:], 0)
        largest = largest_of_dense(block, k)
        return with_values(largest, largest.data**3)

    parts = spread_in_steps(len(items), max(CELLS_AT_ONCE // len(items), 32), part)
    return among_all(stacked(parts, len(items)), items, vectors.shape[0])
