"""Ridge regressions of each item on all the others, in closed form: EASE (Steck, 2019)."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import vstack

from app.engine.arrays import Floats, Sparse, sparse, top
from app.engine.cluster import blocks, elsewhere, spread, stacked, transposed, zeros
from app.engine.kernels.item_weights import lower_gram
from app.engine.runtime.threads import in_parts
from app.engine.solvers.item_weights import among_all, column_totals, damped, largest_of_dense

ROWS_AT_ONCE = 256


class Gram:
    """XᵀX for a users × items matrix X, among the `max_items` items with the most users.

    `items` lists those, and `lower` is the dense lower triangle over them.
    """

    def __init__(self, matrix: Sparse, max_items: int, damping: float) -> None:
        self.size = matrix.shape[1]
        user_counts = column_totals(matrix, 0)
        # In a large catalog, an item with one user adds nothing that is worth its row and column.
        least = 1 if np.count_nonzero(user_counts) > 2000 else 0
        self.items = np.sort(top(user_counts, np.flatnonzero(user_counts > least), max_items))
        width = len(self.items)
        rows = stacked((block[:, self.items].sorted_indices() for block in blocks(damped(matrix, damping))), width)
        columns = transposed(rows)

        def part(start: int, stop: int) -> Floats:
            # The kernel writes to these rows alone, so the earlier ones take no memory.
            gram = np.empty((stop, stop), np.float32)
            gram[start:] = 0
            lower_gram(
                start, stop, columns.indptr, columns.indices, columns.data, rows.indptr, rows.indices, rows.data, gram
            )
            return gram[start:].copy()

        self.lower = zeros(width * width, np.float32).reshape(width, width)
        for block in spread(np.diff(columns.indptr), part):
            height, stop = block.shape
            self.lower[stop - height : stop, :stop] = block

    def lower_inverse(self, regularization: float, popularity_penalty: float) -> Floats:
        """The lower triangle of P = (XᵀX + Λ)⁻¹.

        Λ is diagonal: `regularization` × (the diagonal of XᵀX over its mean) to the power of `popularity_penalty`.
        """
        from scipy.linalg import get_lapack_funcs

        squares, system = np.diagonal(self.lower), self.lower.copy()
        if not len(system):
            return np.asarray(system)
        penalties = regularization * (squares.clip(min=1e-6) / squares.mean().clip(min=1e-6)) ** popularity_penalty
        # The second term keeps the system positive in single precision, however small the first is.
        system[np.diag_indices_from(system)] += penalties + 1e-4 * squares
        factorise, invert = get_lapack_funcs(("potrf", "potri"), (system,))
        return np.asarray(invert(factorise(system.T, overwrite_a=True)[0], overwrite_c=True)[0].T)

    def as_weights(self, rows: Callable[[int, int], Floats], k: int | None) -> Sparse:
        """Sparse items × items weights that keep the `k` largest of each row, off the diagonal.

        `rows(start, stop)` gives those rows of the dense matrix over `self.items`.
        """
        if not len(self.items):
            return among_all(sparse(np.zeros(0, np.float32), [], [0], 0), self.items, self.size)

        def largest(start: int, stop: int) -> Sparse:
            block = rows(start, stop)
            np.fill_diagonal(block[:, start:], 0)
            return largest_of_dense(block, k or len(self.items))

        return among_all(vstack(in_parts(len(self.items), ROWS_AT_ONCE, largest), format="csr"), self.items, self.size)

    def ease(self, regularization: float, popularity_penalty: float, k: int | None) -> Sparse:
        """Items × items: B = I − P / diag(P), whose column j predicts item j from all the others."""
        lower = self.lower_inverse(regularization, popularity_penalty)
        diagonal = np.diagonal(lower).copy()
        return self.as_weights(lambda start, stop: (lower[start:stop] + lower[:, start:stop].T) / -diagonal, k)


def _mirrored(lower: Floats) -> Floats:
    """Fills the upper triangle in place, as a second matrix of this size may not fit."""
    for start in range(0, len(lower), ROWS_AT_ONCE):
        stop = start + ROWS_AT_ONCE
        lower[start:stop, start:] += np.tril(lower[start:, start:stop], -1).T
    return lower


class NormalisedEase:
    """EASE that guesses each item from the history over √(its length), much as a blend reads a history.

    With Z for those scaled rows and P = (ZᵀZ + Λ)⁻¹, B = P (ZᵀX − D), where the diagonal D is what makes diag(B) zero.
    The item weights are B times a positive constant, since `damped` brings each product's weights to a mean of 1.
    """

    def __init__(self, matrix: Sparse, max_items: int) -> None:
        self._inputs = Gram(matrix, max_items, damping=1)
        self._with_targets = _mirrored(Gram(matrix, max_items, damping=0.5).lower)
        # D would take it out again, and single precision would lose digits by that.
        np.fill_diagonal(self._with_targets, 0)

    def item_weights(self, regularization: float, popularity_penalty: float, k: int | None) -> Sparse:
        """Items × items, with the `k` largest weights of each row."""
        return elsewhere(lambda: self._solved(regularization, popularity_penalty, k))

    def _solved(self, regularization: float, popularity_penalty: float, k: int | None) -> Sparse:
        inverse = _mirrored(self._inputs.lower_inverse(regularization, popularity_penalty))
        own = np.einsum("ij,ij->i", inverse, self._with_targets) / np.diagonal(inverse)
        return self._inputs.as_weights(
            lambda start, stop: inverse[start:stop] @ self._with_targets - inverse[start:stop] * own, k
        )
