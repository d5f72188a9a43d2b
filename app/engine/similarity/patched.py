"""A users × items matrix as a base that seldom changes, and the rows of the users who have changed since."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import vstack

from app.engine.arrays import Floats, Ints, Sparse, entries, kept_offsets, padded, ratio, sparse, totals
from app.engine.similarity.vectors import Layout, Vectors

# A total that has shrunk to this share of what it was is summed afresh, as it may be nothing but rounding error.
CANCELLED = 1e-3


class Base:
    """Both orientations of the matrix."""

    def __init__(self, users: Vectors) -> None:
        self.users = users

    @cached_property
    def items(self) -> Vectors:
        return Vectors(self.users.columns, "items", self.users.rows)

    @cached_property
    def adjusted(self) -> "Base":
        return Base(self.users.adjusted)


def _picked(matrix: Sparse, rows: Ints, width: int) -> Sparse:
    """These rows at this width. One that is beyond the matrix is empty."""
    within = rows < matrix.shape[0]
    part, lengths = matrix[rows[within]], np.zeros(len(rows) + 1, np.int64)
    lengths[1:][within] = np.diff(part.indptr)
    return sparse(part.data, part.indices, np.cumsum(lengths), width)


class Patched:
    """The base, with row k of `fresh` for the user `changed[k]`. `changed` is in order."""

    def __init__(self, base: Base, changed: Ints, fresh: Vectors, users: int) -> None:
        self.base, self.changed, self.fresh = base, changed, fresh
        self.users = max(users, len(base.users), int(changed.max(initial=-1)) + 1)
        self.items = max(fresh.width, base.users.width)

    @cached_property
    def adjusted(self) -> "Patched":
        return Patched(self.base.adjusted, self.changed, self.fresh.adjusted, self.users)

    def of_users(self, users: Ints) -> Sparse:
        """These users × items."""
        is_changed = np.isin(users, self.changed)
        old = _picked(self.base.users.rows, users[~is_changed], self.items)
        if not is_changed.any():
            return old
        new = _picked(self.fresh.rows, self.changed.searchsorted(users[is_changed]), self.items)
        return vstack([old, new], format="csr")[np.argsort(np.argsort(is_changed, kind="stable"))]

    def of_items(self, items: Ints) -> Sparse:
        """These items × users."""
        old = _picked(self.base.users.columns, items, self.users)
        if not len(self.changed):
            return old
        stays, new = ~np.isin(old.indices, self.changed), _picked(self.fresh.columns, items, len(self.changed))
        indptr = kept_offsets(old.indptr, stays)
        # Each row's new entries go after its old ones. Adding the two matrices would drop the ratings of 0.
        ends = np.repeat(indptr[1:], np.diff(new.indptr))
        data = np.insert(old.data[stays], ends, new.data)
        indices = np.insert(old.indices[stays], ends, self.changed[new.indices])
        return sparse(data, indices, indptr + new.indptr, self.users).sorted_indices()

    def user_totals(self, name: str) -> Floats:
        """The statistic of `Vectors` that has this name, for each user."""
        values = padded(getattr(self.base.users, name), self.users).copy()
        values[self.changed] = getattr(self.fresh, name)
        return values

    def item_totals(self, power: int) -> Floats:
        """For each item, the number of its entries (power 0) or the sum of their squares (power 2)."""
        old, new = self.base.users.rows, self.fresh.rows
        before = padded(self.base.items.squares if power else self.base.items.sizes, self.items)
        stale = entries(old.indptr, self.changed[self.changed < old.shape[0]])[0]
        values, touched = before.copy(), np.unique(old.indices[stale])
        np.subtract.at(values, old.indices[stale], old.data[stale] ** power)
        np.add.at(values, new.indices, new.data**power)
        if len(doubtful := touched[values[touched] < CANCELLED * before[touched]]):
            columns = self.of_items(doubtful).tocoo()
            values[doubtful] = totals(columns.row, columns.data**power, len(doubtful))
        return values


class PatchedVectors(Vectors):
    """The users' or the items' vectors. The built-in measures read only the rows and columns that they need."""

    def __init__(self, matrix: Patched, layout: Layout) -> None:
        self.matrix, self.layout, self._of_users = matrix, layout, layout == "users"

    def __len__(self) -> int:
        return self.matrix.users if self._of_users else self.matrix.items

    @property
    def width(self) -> int:
        return self.matrix.items if self._of_users else self.matrix.users

    def _rows(self, indices: Ints) -> Sparse:
        return self.matrix.of_users(indices) if self._of_users else self.matrix.of_items(indices)

    @cached_property
    def rows(self) -> Sparse:
        return self._rows(np.arange(len(self)))

    def row(self, index: int) -> Sparse:
        return self._rows(np.array([index]))

    def chosen(self, indices: Sequence[int]) -> Vectors:
        return self.beside(self._rows(np.array(indices)))

    def some_columns(self, components: Ints) -> Sparse:
        return self.matrix.of_items(components) if self._of_users else self.matrix.of_users(components)

    @cached_property
    def sizes(self) -> Floats:
        return self.matrix.user_totals("sizes") if self._of_users else self.matrix.item_totals(0)

    @cached_property
    def squares(self) -> Floats:
        return self.matrix.user_totals("squares") if self._of_users else self.matrix.item_totals(2)

    @cached_property
    def column_means(self) -> Floats:
        """Only the items' vectors are centered by their columns."""
        return ratio(self.matrix.user_totals("sums"), self.matrix.user_totals("sizes"), 0)

    @cached_property
    def adjusted(self) -> Vectors:
        return PatchedVectors(self.matrix.adjusted, self.layout)
