"""Reads a few rows of a large sparse items × items matrix, which is what every request does."""

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse
from app.engine.kernels.item_weights import add_rows, copy_block
from app.engine.runtime.scratch import INTEGERS


class WeightMatrix:
    """An item that is newer than the matrix has no weights."""

    def __init__(self, matrix: Sparse) -> None:
        self.size = int(matrix.shape[1])
        self.parts = (matrix.indptr, matrix.indices, matrix.data.astype(np.float32, copy=False))

    def columns_of(self, row: int) -> Ints:
        indptr, indices, _ = self.parts
        return np.asarray(indices[indptr[row] : indptr[row + 1]] if row < len(indptr) - 1 else indices[:0])

    def applied(self, rows: Ints, weights: Floats) -> Floats:
        """Σ weight × row."""
        sums, rows = np.zeros(self.size, np.float32), np.ascontiguousarray(rows, np.int32)
        add_rows(*self.parts, rows, np.ascontiguousarray(weights, np.float32), sums)
        return sums

    def between(self, rows: Ints, columns: Ints) -> Floats:
        """As a dense block. The columns are distinct."""
        # Every other column goes to a spare first place.
        places, block = INTEGERS.take(self.size + 1), np.zeros((len(rows), len(columns) + 1), np.float32)
        places[columns := np.minimum(columns, self.size)] = np.arange(1, len(columns) + 1)
        copy_block(*self.parts, rows.astype(np.int32), places, block)
        places[columns] = 0
        INTEGERS.give_back(places)
        return block[:, 1:]
