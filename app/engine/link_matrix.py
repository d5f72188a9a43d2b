"""Reads a few rows of a large sparse matrix, which is what every request does."""

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, entries

# A smaller catalog is served quickly enough without the seconds that compiling takes.
COMPILED_FROM_ITEMS = 1000


class LinkMatrix:
    def __init__(self, matrix: Sparse) -> None:
        self.size = int(matrix.shape[1])
        # Read-only, as they are when mapped from a file, so that one compiled form serves training and requests.
        self._parts = tuple(
            part.view() for part in (matrix.indptr, matrix.indices, matrix.data.astype(np.float32, copy=False))
        )
        for part in self._parts:
            part.flags.writeable = False
        self._kernels = None
        if self.size >= COMPILED_FROM_ITEMS:
            from app.engine import kernels

            self._kernels = kernels
            # Loaded now, and not in the first request.
            self.applied(np.zeros(0, np.int32), np.zeros(0))

    def applied(self, rows: Ints, weights: Floats, sums: Floats | None = None) -> Floats:
        """Adds Σ weight × row to `sums`."""
        sums = np.zeros(self.size, np.float32) if sums is None else sums
        if self._kernels:
            self._kernels.add_rows(*self._parts, rows.astype(np.int32), weights.astype(np.float32), sums)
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
        if self._kernels:
            self._kernels.copy_block(*self._parts, rows.astype(np.int32), places, block)
        else:
            indptr, indices, data = self._parts
            positions, row = entries(indptr, rows)
            block[row, places[indices[positions]]] = data[positions]
        return block[:, :-1]
