"""Biased matrix factorisation of the known ratings: rating = μ + bᵤ + bᵢ + pᵤ · qᵢ.

The model is that of Koren, Bell and Volinsky (2009). It is fitted by alternating least squares.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, ratio, without_empty_rows
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size
from app.engine.models.base import ExhaustiveModel, scores_of
from app.engine.reasons import Explanation, Terms, single
from app.engine.solvers.least_squares import normal_matrix, solve_positive, solve_rows

# The constant that a bias multiplies. Above 1, it holds the biases back less than the factors.
BIAS_SCALE = 1.7


class BiasedMfParams(Params):
    factors: Annotated[int, Field(ge=1, le=512)] = 15
    """The number of factors."""
    regularization: Annotated[float, Field(ge=1e-4, le=1e6)] = 10
    """A user or an item with n ratings has the penalty λ + n / 30, on ratings with a standard deviation of 1."""
    iterations: Annotated[int, Field(ge=1, le=200)] = 8
    """Rounds over the users and the items."""

    def working_bytes(self, size: Size) -> float:
        return 12 * self.factors * (size.users + size.items) + 40 * size.rows


def _with_constant(factors: Floats) -> Floats:
    """A copy with a constant in place of the last column, the biases. It multiplies the other side's biases."""
    vectors = factors.copy()
    vectors[:, -1] = BIAS_SCALE
    return vectors


class BiasedMf(ExhaustiveModel):
    algorithm = "biased-mf"
    Parameters = BiasedMfParams
    params: BiasedMfParams

    def __init__(self, params: BiasedMfParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.mean, self.spread = float(fitted.metadata["mean"]), float(fitted.metadata["spread"])
        self.items, self.item_bias = _with_constant(fitted.arrays["items"]), fitted.arrays["items"][:, -1] * BIAS_SCALE
        self.names = [f"factor {k + 1}" for k in range(params.factors)]

    @classmethod
    def fit(cls, params: BiasedMfParams, state: DatasetState, context: FitContext) -> Fitted:
        if not state.has_ratings:
            raise CannotTrain("The dataset has no ratings. For events, use als.")
        matrix = without_empty_rows(state.matrix("ratings"))
        mean, spread = float(matrix.data.mean()), float(matrix.data.std()) or 1.0
        sides, width = (matrix, matrix.T.tocsr()), params.factors + 1
        solved = np.zeros((matrix.shape[0], width), np.float32)
        fixed = np.random.default_rng(0).standard_normal((matrix.shape[1], width), np.float32) * np.float32(0.3)
        fixed[:, -1] = 0
        rated = np.diff(sides[1].indptr) > 0
        fixed[~rated] = 0
        for side in sides * params.iterations:
            targets = ratio(side.data - mean, spread) - fixed[side.indices, -1] * BIAS_SCALE
            ridge = params.regularization + np.diff(side.indptr) / 30
            solve_rows(side, np.ones(side.nnz), targets, np.zeros(width), ridge, _with_constant(fixed), solved)
            fixed, solved = solved, fixed
        return Fitted({"items": fixed, "rated": rated}, {"mean": mean, "spread": spread})

    def user_factors(self, evidence: Evidence) -> Floats | None:
        """One history's factors, with its bias last. None if it rates no item that the model knows."""
        history = evidence.within(len(self.items))
        if not len(history := history.where(history.rated)):
            return None
        vectors, ridge = self.items[history.item], self.params.regularization + len(history) / 30
        targets = (history.rating - self.mean) / self.spread - self.item_bias[history.item]
        return solve_positive(
            normal_matrix(ridge * np.eye(vectors.shape[1]), vectors, np.ones(len(history))), targets @ vectors
        )

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        """The predicted rating, before clipping."""
        if (user := self.user_factors(query.evidence)) is None:
            return None
        return np.where(
            self.fitted.arrays["rated"], self.mean + self.spread * (self.item_bias + self.items @ user), np.nan
        )

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        user = self.user_factors(query.evidence)
        assert user is not None
        amounts = self.spread * self.items[items] * user
        biases = self.mean + self.spread * self.item_bias[items] + amounts[:, -1]
        return [
            [single("baseline", bias), Terms("factor", self.names, row[:-1])]
            for bias, row in zip(biases, amounts, strict=True)
        ]

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        scores = scores_of(self.score_all(query, state), items)
        return scores, scores.clip(*state.policy.scale)

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        return self.explain(query, state, items)
