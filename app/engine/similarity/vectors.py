"""Sets of vectors, and the sums over pairs of them from which the measures are made."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.sparse import vstack

from app.engine.arrays import Floats, Ints, Sparse, entries, ratio, row_ids, row_totals, sparse, totals, with_values
from app.engine.cluster import blocks, stacked, transposed

# A user's or an item's ratings have gaps, which are unknown. Attributes and factors have none: an absent entry is 0.
Layout = Literal["users", "items", "complete"]


class Vectors:
    """A sparse matrix with one vector in each row, and the statistics that measures need, each worked out once."""

    # The set that these were taken from, if any.
    _whole: "Vectors | None" = None

    def __init__(self, rows: Sparse, layout: Layout, columns: Sparse | None = None) -> None:
        self.rows, self.layout = rows, layout
        if columns is not None:
            self.columns = columns

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    def row(self, index: int) -> Sparse:
        """One vector, 1 × width. It is empty if the index is beyond the set."""
        return self.rows[[index]] if index < len(self) else sparse(np.zeros(0), [], [0, 0], self.width)

    def chosen(self, indices: Sequence[int]) -> "Vectors":
        return self.beside(vstack([self.row(index) for index in indices], format="csr"))

    def beside(self, rows: Sparse) -> "Vectors":
        """`rows` as a set with this one's layout and column means."""
        others = Vectors(rows, self.layout)
        others._whole = self
        return others

    def some_columns(self, components: Ints) -> Sparse:
        """These components × all vectors."""
        return self.columns[components]

    @cached_property
    def columns(self) -> Sparse:
        return transposed(self.rows)

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(np.diff(self.rows.indptr), np.float64)

    @cached_property
    def sums(self) -> Floats:
        return row_totals(self.rows, self.rows.data)

    @cached_property
    def squares(self) -> Floats:
        if self.is_uniform:
            return self.sizes * float(self.rows.data[0]) ** 2
        return np.concatenate([row_totals(rows, np.square(rows.data, dtype=np.float64)) for rows in blocks(self.rows)])

    @cached_property
    def is_uniform(self) -> bool:
        return bool(self.rows.nnz and self.rows.data.min() == self.rows.data.max())

    @cached_property
    def norms(self) -> Floats:
        return np.sqrt(self.squares)

    @cached_property
    def magnitudes(self) -> Floats:
        return row_totals(self.rows, np.abs(self.rows.data))

    @cached_property
    def column_means(self) -> Floats:
        if self._whole is not None:
            return self._whole.column_means
        sums, counts = np.zeros((2, self.width))
        for rows in blocks(self.rows):
            sums += totals(rows.indices, rows.data, self.width)
            counts += totals(rows.indices, None, self.width)
        return ratio(sums, np.count_nonzero(self.sizes) if self.layout == "complete" else counts, 0)

    def less_user_means(self, rows: Sparse) -> Sparse:
        """`rows` with each user's mean rating taken from that user's entries."""
        if self.layout == "items":
            means = self.column_means[rows.indices]
        else:
            means = ratio(row_totals(rows, rows.data), np.diff(rows.indptr), 0)[row_ids(rows.indptr)]
        # Rounded, so that a user whose ratings are all 0.1 is left with zeros and not with noise.
        return with_values(rows, np.round(rows.data - means, 12))

    @cached_property
    def adjusted(self) -> "Vectors":
        return Vectors(stacked(map(self.less_user_means, blocks(self.rows)), self.width), self.layout)


class DerivedVectors(Vectors):
    """Complete vectors that are worked out from a matrix when they are first read."""

    def __init__(self, source: Sparse, derive: Callable[[Sparse], Sparse]) -> None:
        self.source, self._derive, self.layout = source, derive, "complete"

    @cached_property
    def rows(self) -> Sparse:
        return self._derive(self.source)


class Pairs:
    """Each of a few vectors x against each vector y of a set. Every result is of shape (xs, ys)."""

    def __init__(self, queries: Sparse, others: Vectors) -> None:
        self.x, self.y = Vectors(queries, others.layout), others
        self.complete = others.layout == "complete"
        self.shape = (len(self.x), len(others))

    @cached_property
    def _touched(self) -> tuple[Sparse, Sparse]:
        """Both sides, cut down to the components that some x has."""
        components = np.unique(self.x.rows.indices)
        return self.x.rows[:, components], self.y.some_columns(components)

    def moment(self, x_power: int, y_power: int) -> Floats:
        """Σ xᵖ·yᵠ over the components that both have."""
        x, y = self._touched
        x, y = (with_values(m, m.data.astype(np.float64) ** power) for m, power in ((x, x_power), (y, y_power)))
        product: Floats = x.toarray() @ y if self.shape[0] == 1 else (x @ y).toarray()
        return product

    @cached_property
    def overlap(self) -> Floats:
        return self.moment(0, 0)

    @cached_property
    def product(self) -> Floats:
        if self.complete and self.shape[0] == 1:
            product: Floats = (self.y.rows @ self.x.rows.toarray()[0])[None]
            return product
        return self.moment(1, 1)

    def compared(self) -> tuple[Any, Floats, Floats, Floats, Floats]:
        """n, Σx, Σy, Σx² and Σy² over the components that count: the co-rated ones, or all where there are no gaps."""
        if self.complete:
            x, y = self.x, self.y
            return x.width, x.sums[:, None], y.sums[None], x.squares[:, None], y.squares[None]
        return self.overlap, self.moment(1, 0), self.moment(0, 1), self.moment(2, 0), self.moment(0, 2)

    def reduced(self, term: Callable[[Floats, Floats], Any], by: np.ufunc = np.add) -> Floats:
        """Combines term(x, y) over the components that both have."""
        rows, columns = self._touched
        result = np.zeros(self.shape)
        for query in range(self.shape[0]):
            own = slice(*rows.indptr[query : query + 2])
            positions, places = entries(columns.indptr, rows.indices[own])
            terms = term(rows.data[own][places], columns.data[positions])
            by.at(result[query], columns.indices[positions], np.asarray(terms, np.float64))
        return result

    def each(self, function: Callable[[Floats, Floats], float | None]) -> Floats:
        """Calls a function on the co-rated entries of each pair, or on the whole vectors where there are no gaps."""
        rows, result = self.y.rows, np.full(self.shape, np.nan)
        for query, values in enumerate(result):
            own = self.x.row(query)
            x, x_has = own.toarray()[0], np.isin(np.arange(self.x.width), own.indices)
            for other in np.flatnonzero(self.y.sizes if self.complete else self.overlap[query]):
                stored = slice(*rows.indptr[other : other + 2])
                components, y = rows.indices[stored], rows.data[stored]
                if self.complete:
                    values[other] = function(x.copy(), totals(components, y, self.y.width))
                else:
                    values[other] = function(x[components[x_has[components]]], y[x_has[components]])
        return np.where(np.isfinite(result), result, np.nan)

    def largest_gap(self) -> Floats:
        """max |x − y| over all components, with 0 for an absent entry."""
        rows, columns = self.y.rows, self.y.columns
        result, row_of = np.zeros(self.shape), row_ids(rows.indptr)
        for query, gaps in enumerate(result):
            x = self.x.rows[[query]].toarray()[0]
            np.maximum.at(gaps, row_of, np.abs(rows.data - x[rows.indices]))
            # What remains is the largest entry of x that y lacks. Few vectors have all of x's largest entries.
            waiting = np.arange(len(gaps))
            for component in np.argsort(-np.abs(x))[: np.count_nonzero(x)]:
                has = np.isin(waiting, columns.indices[slice(*columns.indptr[component : component + 2])])
                gaps[waiting[~has]] = np.maximum(gaps[waiting[~has]], abs(x[component]))
                if not len(waiting := waiting[has]):
                    break
        return result
