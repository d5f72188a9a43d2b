"""Implicit alternating least squares (Hu, Koren and Volinsky, 2008)."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, Sparse, sparse, with_values, without_empty_rows
from app.engine.cluster import by_blocks, joined, joined_columns, row_range, spans, spread, transposed, zeros
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params, Size, require_history
from app.engine.models.calibrated import Calibrated
from app.engine.reasons import Explanation, Terms
from app.engine.scoring import Scorer
from app.engine.shortlists import ShortlistScorer, Wanted
from app.engine.solvers.inner_products import kept_search
from app.engine.solvers.least_squares import RowSolver, normal_matrix, solve_positive, solve_rows
from app.settings import Settings

# With fewer queries than this, each is scored by itself.
FEWEST_AT_ONCE = 128


class AlsParams(Params):
    factors: Annotated[int, Field(ge=1, le=512)] | None = None
    """The default is 48, or in a small dataset one for every eight users or items."""
    alpha: Annotated[float, Field(ge=0, le=1e4)] = 3
    """Evidence of strength s is fitted with confidence 1 + α·|s|, and everything else, as 0, with confidence 1."""
    regularization: Annotated[float, Field(ge=1e-4, le=1e6)] | None = None
    """λ. The default is half the length of the mean history, and at most 25."""
    iterations: Annotated[int, Field(ge=1, le=200)] = 8
    """Rounds over the users and the items."""

    def working_bytes(self, size: Size) -> float:
        return 16 * (self.factors or 48) * (size.users + size.items) + 40 * size.rows

    def suit_cluster(self, settings: Settings) -> bool:
        return True


def _entry_terms(strength: Floats, alpha: float) -> tuple[Floats, Floats]:
    """For each strength of evidence: its confidence less 1, and its confidence × preference.

    The preference is 1, or the strength if that is negative.
    """
    extra = alpha * np.abs(strength)
    return extra, (1 + extra) * np.where(strength > 0, 1, strength)


class _Side(NamedTuple):
    """The users or the items, with the `_entry_terms` of their evidence."""

    matrix: Sparse
    extra: Floats
    targets: Floats

    @classmethod
    def of(cls, matrix: Sparse, alpha: float) -> "_Side":
        strengths = (matrix.data[matrix.indptr[start] : matrix.indptr[stop]] for start, stop in spans(matrix.indptr))
        return cls(matrix, *joined_columns(_entry_terms(strength, alpha) for strength in strengths))

    def half_round(self, regularization: float, fixed: Floats, solved: Floats) -> tuple[Floats, Floats]:
        """The other side's factors, and this side's after they have been improved against those."""
        # Rotating both sides alike changes no score, and makes the sum over all of the fixed side a diagonal matrix.
        diagonal, rotation = np.linalg.eigh(fixed.T @ fixed)
        rotated = by_blocks(lambda rows: rows @ rotation, fixed)

        def part(start: int, stop: int) -> Floats:
            rows, own = row_range(self.matrix, start, stop), slice(*self.matrix.indptr[[start, stop]])
            refined: Floats = solved[start:stop] @ rotation
            ridge = np.full(stop - start, regularization)
            solve_rows(rows, self.extra[own], self.targets[own], diagonal.clip(min=0), ridge, rotated, refined)
            return refined

        return rotated, joined(spread(np.diff(self.matrix.indptr) + 4, part, on_threads=False))


def factorise(
    matrix: Sparse, factors: int, alpha: float, regularization: float, iterations: int, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """From users × items strengths of evidence to users × factors and items × factors.

    `start` has factors to go on from, for the first so many items.
    """
    rows = with_values(matrix, by_blocks(lambda values: values.astype(np.float32), matrix.data))
    sides = [_Side.of(side, alpha) for side in (rows, transposed(rows))]
    solved = zeros(matrix.shape[0] * factors, np.float32).reshape(-1, factors)
    fixed = np.random.default_rng(0).standard_normal((matrix.shape[1], factors), np.float32) * np.float32(0.1)
    if start is not None and start.shape[1] == factors:
        fixed[: len(start)] = start
    fixed[np.diff(sides[1].matrix.indptr) == 0] = 0
    for side in sides * iterations:
        solved, fixed = side.half_round(regularization, fixed, solved)
    return solved, fixed


class Als(Calibrated):
    """score(i) = yᵢ · x, where x is solved for the history as it is now."""

    algorithm = "als"
    Parameters = AlsParams
    params: AlsParams
    against_below = 0.0

    def __init__(self, params: AlsParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        # The factors are rotated so that YᵀY + λ is this diagonal.
        self.items, self.diagonal = fitted.arrays["items"], fitted.arrays["diagonal"]
        self._gram = np.diag(self.diagonal)

    @classmethod
    def fit_scores(cls, params: AlsParams, state: DatasetState, context: FitContext) -> Fitted:
        return cls.fit_from(None, params, state, context)

    @classmethod
    def fit_from(cls, earlier: Fitted | None, params: AlsParams, state: DatasetState, context: FitContext) -> Fitted:
        """`earlier` is a fit to fewer rows, to go on from."""
        require_history(state)
        matrix, start = without_empty_rows(state.matrix("evidence")), earlier.arrays["items"] if earlier else None
        users, items = matrix.shape[0], int(np.count_nonzero(state.item_stats.user_counts))
        regularization = params.regularization or min(float(state.item_stats.user_counts.sum()) / users / 2, 25)
        factors = params.factors or int(np.clip(min(users, items) // 8, 2, 48))
        _, vectors = factorise(matrix, factors, params.alpha, regularization, params.iterations, start)
        diagonal, rotation = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
        diagonal = diagonal.clip(min=0) + regularization
        return Fitted(
            {"items": vectors @ rotation.astype(np.float32), "diagonal": diagonal.astype(np.float32)},
            {"chosen": {"factors": factors, "regularization": regularization}},
        )

    @property
    def chosen(self) -> dict[str, Any]:
        return dict(self.fitted.metadata["chosen"])

    def _terms(self, strength: Floats) -> tuple[Floats, Floats]:
        return _entry_terms(strength.astype(np.float32), self.params.alpha)

    def _system(self, history: Evidence) -> tuple[Floats, Floats, Floats]:
        """One history's normal matrix (factors × factors), item vectors (history × factors) and targets."""
        vectors, (extra, targets) = self.items.take(history.item, axis=0), self._terms(history.strength)
        return normal_matrix(self._gram, vectors, extra), vectors, targets

    def user_factors(self, history: Evidence) -> Floats:
        """The exact least-squares factors of one history, whose items the model must know."""
        matrix, vectors, targets = self._system(history)
        return solve_positive(matrix, targets @ vectors)

    @cached_property
    def _row_solver(self) -> RowSolver:
        return RowSolver(self.diagonal, self.items)

    def fold_in_one(self, history: Evidence) -> Floats:
        """1 × factors: `user_factors` by conjugate gradients, which is quicker."""
        return self._row_solver.solve(history.item, *self._terms(history.strength))

    def fold_in(self, evidence: Evidence) -> Floats:
        """Users × factors for many histories, by conjugate gradients."""
        history, width = evidence.within(len(self.items)), len(self.diagonal)
        pattern = sparse(history.strength.astype(np.float32), history.item, history.indptr, len(self.items))
        solved, terms = np.zeros((history.users, width), np.float32), self._terms(pattern.data)
        solve_rows(pattern, *terms, self.diagonal, np.zeros(history.users), self.items, solved, steps=2 * width)
        return solved

    def contributions(self, history: Evidence, items: Ints) -> Floats:
        """Items × history: the part of each item's score that is due to each entry of the history.

        The solution is linear in the history's targets, so each row adds up to the score exactly.
        """
        matrix, vectors, targets = self._system(history)
        return np.asarray(self.items[items] @ solve_positive(matrix, vectors.T * targets))

    def is_quick(self, state: DatasetState) -> bool:
        return len(self.diagonal) <= 128

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        scores = self.items @ self.user_factors(query.evidence.within(len(self.items)))
        return np.where(scores != 0, scores, np.nan)

    def scorers(self, queries: Sequence[Query], state: DatasetState, wanted: Wanted) -> Iterator[Scorer | None]:
        """Many histories are solved in one call, and their best items are found in another."""
        if len(queries) < FEWEST_AT_ONCE:
            yield from super().scorers(queries, state, wanted)
            return
        factors = self.fold_in(Evidence.of(Interactions.stacked([query.events for query in queries]), state.policy))
        search = kept_search(self, self.items, wanted.eligible)
        known = np.flatnonzero(factors.any(axis=1)).tolist()
        items, scores = search.best(factors[known], [wanted.left_out[k] for k in known], wanted.k, self.against_below)
        rows = {k: row for row, k in enumerate(known)}
        for k, query in enumerate(queries):
            if (row := rows.get(k)) is None:
                yield None
            else:
                yield ShortlistScorer(items[row], scores[row], partial(self._exhaustive, query, state))

    def _exhaustive(self, query: Query, state: DatasetState) -> Scorer:
        return cast(Scorer, self.scorer(query, state))

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        history = query.evidence.within(len(self.items))
        return [[Terms("item", history.item, row)] for row in self.contributions(history, items)]
