"""One half of a round of alternating least squares: each row's factors, with the other side's held fixed."""

import numpy as np

from app.engine.arrays import Floats, Sparse
from app.engine.threads import in_parts

# Up to this many rows are solved exactly, one by one, which takes less time than compiling a kernel would.
FEW_ROWS = 1000


def normal_matrix(base: Floats, vectors: Floats, weights: Floats) -> Floats:
    matrix: Floats = base + (vectors.T * weights) @ vectors
    return matrix


def solve_rows(
    pattern: Sparse, weights: Floats, targets: Floats, diagonal: Floats, ridge: Floats, fixed: Floats, solved: Floats
) -> None:
    """Moves each row x of `solved` to the solution of (diagonal + ridge + Σ w·y·yᵀ) x = Σ target·y.

    The sums are over the row's entries in `pattern`, whose columns choose the rows y of `fixed`.
    """
    if max(pattern.shape) <= FEW_ROWS:
        for row, (start, stop) in enumerate(zip(pattern.indptr, pattern.indptr[1:], strict=False)):
            vectors = fixed[pattern.indices[start:stop]]
            matrix = normal_matrix(np.diag(diagonal + ridge[row]), vectors, weights[start:stop])
            solved[row] = np.linalg.solve(matrix, targets[start:stop] @ vectors)
        return
    from app.engine.kernels import refine_rows

    floats = [np.require(array, np.float32, ["C", "W"]) for array in (weights, targets, diagonal, ridge, fixed)]
    indices = [np.require(pattern.indptr, np.int64, "W"), np.require(pattern.indices, np.int32, "W")]
    arguments = (*indices, *floats, solved)
    in_parts(len(solved), max(len(solved) // 32, 1), lambda start, stop: refine_rows(start, stop, *arguments))
