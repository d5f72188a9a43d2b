"""The truncated singular value decomposition of a sparse matrix, and how many factors it deserves."""

import numpy as np

from app.engine.arrays import Floats, Sparse, ratio, top, totals, with_values, without_empty_rows
from app.engine.runtime.threads import in_parts

# A matrix with a side this short is decomposed whole, which is exact and as quick.
SHORT_SIDE = 300
RANKS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
HELD_SHARE, ENOUGH_HELD, SAMPLED_ROWS = 0.15, 100, 1000
CORE_ITEMS, CORE_ENTRIES = 10_000, 1_000_000


def decompose(matrix: Sparse, factors: int) -> tuple[Floats, Floats]:
    """The largest singular values and their item vectors. The entry of largest size in each vector is positive."""
    # Only training needs it, and it slows every start.
    from scipy.sparse.linalg import svds

    if min(matrix.shape) > max(SHORT_SIDE, 2 * factors):
        _, sigma, rows = svds(matrix, factors, rng=0, return_singular_vectors="vh")
        items = rows.T
    else:
        wide = matrix.shape[0] < matrix.shape[1]
        squares, items = np.linalg.eigh((matrix @ matrix.T if wide else matrix.T @ matrix).toarray())
        sigma, items = np.sqrt(squares[-factors:].clip(min=0)), items[:, -factors:]
        if wide:
            items = ratio(matrix.T @ items, sigma, 0)
    return _in_order(sigma, items)


def decompose_roughly(matrix: Sparse, factors: int) -> tuple[Floats, Floats]:
    """Like `decompose`, by `leading_subspace` and in single precision, for many millions of entries."""
    if min(matrix.shape) <= max(SHORT_SIDE, 2 * factors):
        return decompose(matrix, factors)
    matrix = with_values(matrix, matrix.data.astype(np.float32))
    basis = leading_subspace(matrix, factors, rounds=4, passes=1)
    users = matrix @ basis
    squares, turn = np.linalg.eigh((users.T @ users).astype(np.float64))
    return _in_order(np.sqrt(squares.clip(min=0)), basis @ turn.astype(np.float32))


def core(matrix: Sparse) -> Sparse:
    """The commonest items, and evenly spaced users. It is enough to choose a rank by."""
    counts = totals(matrix.indices, None, matrix.shape[1])
    common = np.sort(top(counts, np.flatnonzero(counts), CORE_ITEMS))
    return without_empty_rows(matrix[:: 1 + int(counts[common].sum()) // CORE_ENTRIES][:, common])


def _in_order(sigma: Floats, items: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(-sigma, kind="stable")[: np.count_nonzero(sigma > 1e-6 * sigma.max())]
    sigma, items = sigma[order], items[:, order]
    signs = np.sign(items[np.round(np.abs(items), 9).argmax(axis=0), np.arange(len(order))])
    return sigma, np.ascontiguousarray(items * signs)


def best_rank(matrix: Sparse, by_error: bool) -> int:
    """The number of factors that best restores held-out entries: their values, or else their places in the top 10."""
    random = np.random.default_rng(0)
    held = random.random(matrix.nnz) < HELD_SHARE
    kept, hidden = (with_values(matrix, matrix.data * part) for part in (~held, held))
    if np.count_nonzero(hidden.data) < ENOUGH_HELD or not kept.data.any():
        return int(np.clip(min(matrix.shape) // 4, 2, 16))
    _, items = decompose(kept, RANKS[-1])
    rows = random.permutation(np.flatnonzero(np.diff(matrix.indptr) > 1))[: min(SAMPLED_ROWS, 1 + 10**7 // len(items))]
    known, wanted, users = kept[rows].toarray() != 0, hidden[rows].toarray(), kept[rows] @ items

    def quality(rank: int) -> float:
        scores = users[:, :rank] @ items[:, :rank].T
        if by_error:
            return -float(np.square(scores - wanted)[wanted != 0].sum())
        length = min(10, len(items) // 4 + 1)
        best = np.argpartition(np.where(known, np.inf, -scores), length - 1)[:, :length]
        gains = np.take_along_axis(wanted, best, axis=1).sum(axis=1)
        return float(ratio(gains, np.minimum((wanted > 0).sum(axis=1), length), 0).sum())

    return max((rank for rank in RANKS if rank <= items.shape[1]), key=quality)


def leading_subspace(matrix: Sparse, rank: int, rounds: int = 2, passes: int = 2) -> Floats:
    """Orthonormal columns that roughly span the leading item vectors, in single precision.

    It is the randomised method of Halko, Martinsson and Tropp (2011), which for hundreds of factors is many times
    quicker than `decompose`. The columns are made orthonormal after each round of so many passes over the matrix.
    """
    transposed, width = matrix.T.tocsr(), rank + rank // 4
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], width), np.float32)

    def applied(columns: Floats) -> Floats:
        return np.hstack(
            in_parts(
                width,
                min(64, -(-width // 2)),
                lambda a, b: transposed @ (matrix @ np.ascontiguousarray(columns[:, a:b])),
            )
        )

    for round_ in range(rounds):
        for _ in range(passes):
            basis = applied(basis)
        squares, turn = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        whitening = ratio(turn, np.sqrt(squares * (squares > 1e-7 * squares[-1])), 0)
        basis = basis @ whitening[:, -rank if round_ == rounds - 1 else 0 :].astype(np.float32)
    return basis
