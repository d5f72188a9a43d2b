"""Reads a few rows of a large sparse matrix, which is what every request does."""

import numpy as np

from app.engine import kernels
from app.engine.arrays import Floats, Ints, Sparse, entries
from app.engine.kernels.item_weights import add_rows, copy_block


class WeightMatrix:
    def __init__(self, matrix: Sparse, first_row: int = 0) -> None:
        """A square matrix, which may be one of several that are stacked."""
        self.size = int(matrix.shape[1])
        self._parts = (matrix.indptr[first_row:], matrix.indices, matrix.data.astype(np.float32, copy=False))
        self._compiled = self.size >= kernels.MANY_ITEMS

    def applied(self, rows: Ints, weights: Floats, sums: Floats | None = None) -> Floats:
        """Adds Σ weight × row to `sums`."""
        sums = np.zeros(self.size, np.float32) if sums is None else sums
        if self._compiled:
            add_rows(
                *self._parts, np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(weights, np.float32), sums
            )
        else:
            indptr, indices, data = self._parts
            positions, places = entries(indptr, rows)
            sums += np.bincount(indices[positions], data[positions] * weights[places], self.size)
        return sums

    def between(self, rows: Ints, columns: Ints) -> Floats:
        """As a dense block. The columns are distinct."""
        # Every other column goes to one spare place.
        places, block = np.full(self.size, len(columns), np.int32), np.zeros((len(rows), len(columns) + 1), np.float32)
        places[columns] = np.arange(len(columns))
        if self._compiled:
            copy_block(*self._parts, rows.astype(np.int32), places, block)
        else:
            indptr, indices, data = self._parts
            positions, row = entries(indptr, rows)
            block[row, places[indices[positions]]] = data[positions]
        return block[:, :-1]
