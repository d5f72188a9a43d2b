"""One half of a round of alternating least squares: each row's factors, with the other side's held fixed."""

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse
from app.engine.kernels.least_squares import refiner
from app.engine.runtime.threads import in_even_parts

LINE_BYTES = 64


def normal_matrix(base: Floats, vectors: Floats, weights: Floats) -> Floats:
    """base + Σ w·y·yᵀ over the rows y of `vectors` (n × factors), with one weight w for each."""
    matrix: Floats = base + (vectors.T * weights) @ vectors
    return matrix


def solve_positive(matrix: Floats, right: Floats) -> Floats:
    """Solves matrix · x = right for a symmetric positive definite matrix.

    If rounding has left it singular, this gives the least-squares solution.
    """
    # A third of the time of `np.linalg.solve` on these small systems. Importing it slows every start.
    from scipy.linalg import lapack

    solve = lapack.sposv if matrix.dtype == np.float32 else lapack.dposv
    _, solution, failed = solve(matrix.T, right, lower=True)
    return np.asarray(np.linalg.lstsq(matrix, right)[0] if failed else solution)


def in_cache_lines(table: Floats) -> Floats:
    """The table as float32, with rows that start on a cache line and are padded with zeros to whole lines."""
    line = LINE_BYTES // 4
    fits = table.dtype == np.float32 and table.flags.c_contiguous and not table.shape[1] % line
    if fits and not table.ctypes.data % LINE_BYTES:
        return table
    width = -(-table.shape[1] // line) * line
    spare = np.zeros(len(table) * width + line, np.float32)
    aligned = spare[-spare.ctypes.data % LINE_BYTES // 4 :][: len(table) * width].reshape(-1, width)
    aligned[:, : table.shape[1]] = table
    return aligned


def solve_rows(
    pattern: Sparse,
    weights: Floats,
    targets: Floats,
    diagonal: Floats,
    ridge: Floats,
    fixed: Floats,
    solved: Floats,
    steps: int = 3,
) -> None:
    """Moves each row x of `solved` towards the solution of (diagonal + ridge + Σ w·y·yᵀ) x = Σ target·y.

    The sums are over the row's entries in `pattern` (rows × fixed rows), whose columns choose the rows y of `fixed`.
    `weights` and `targets` have a value for each entry, `diagonal` for each factor and `ridge` for each row. Each row
    takes up to `steps` steps of conjugate gradients from where it is (Takács, Pilászy and Tikk, 2011).
    """
    weights, targets, ridge = (np.ascontiguousarray(array, np.float32) for array in (weights, targets, ridge))
    diagonal, fixed, working = map(in_cache_lines, (np.array([diagonal, np.ones_like(diagonal)]), fixed, solved))
    refine, indptr = refiner(fixed.shape[1]), pattern.indptr.astype(np.int64)
    arguments = (steps, indptr, pattern.indices, weights, targets, diagonal, ridge, fixed, working)
    in_even_parts(np.diff(indptr) + 4, lambda start, stop: refine(start, stop, *arguments))
    solved[:] = working[:, : solved.shape[1]]


class RowSolver:
    """Solves one row of `solve_rows` to the end, for a positive diagonal and no ridge, with nothing to prepare."""

    def __init__(self, diagonal: Floats, fixed: Floats) -> None:
        # A large table is not copied only to be aligned.
        self._fixed = in_cache_lines(fixed) if fixed.shape[1] * 4 % LINE_BYTES else fixed
        self._diagonal, self._ridge = in_cache_lines(np.array([diagonal, 1 / diagonal])), np.zeros(1, np.float32)
        self._refine, self._width = refiner(self._fixed.shape[1]), len(diagonal)

    def solve(self, rows: Ints, weights: Floats, targets: Floats) -> Floats:
        """1 × factors."""
        solved, indptr = np.zeros((1, self._fixed.shape[1]), np.float32), np.array([0, len(rows)])
        self._refine(
            0, 1, 2 * self._width, indptr, rows, weights, targets, self._diagonal, self._ridge, self._fixed, solved
        )
        return solved[:, : self._width]
