"""Ratings for models whose scores are not on the rating scale."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from app.engine.arrays import Floats, Ints, kept_offsets
from app.engine.data.interactions import Interactions
from app.engine.data.policy import RATING_TYPE
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted
from app.engine.models.base import ExhaustiveModel, scores_of
from app.engine.reasons import Explanation, single

SAMPLED_USERS, HELD_SHARE = 300, 0.15
# With few ratings to learn from, the slope stays near this share of the scale. The prior weighs as 20 ratings do.
PRIOR_SLOPE, PRIOR_WEIGHT = 0.1, 20


class Calibrated(ExhaustiveModel):
    """rating = baseline + shift + slope × asinh(z), where z is the score standardised over this user's scores.

    The shift and the slope are fitted by least squares to ratings that are held out of sampled users' histories.
    """

    # Whether the fit reads ratings, so that it must be done again without the held-out ones.
    learns_from_history: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def fit_scores(cls, params: Any, state: DatasetState, context: FitContext) -> Fitted:
        """Fits what `score_all` needs. `fit` adds the shift and the slope."""

    @classmethod
    def fit(cls, params: Any, state: DatasetState, context: FitContext) -> Fitted:
        fitted, random = cls.fit_scores(params, state, context), np.random.default_rng(0)
        rated = [np.diff(kept_offsets(rows.indptr, rows.type == RATING_TYPE)) for rows in state.histories.parts()]
        users = sorted(random.permutation(np.flatnonzero(np.concatenate(rated)))[:SAMPLED_USERS].tolist())
        rows = Interactions.stacked([state.history(user) for user in users])
        held = rows.type == RATING_TYPE
        held[held] = random.random(np.count_nonzero(held)) < HELD_SHARE
        levels: list[Floats] = [np.zeros(0)]
        residuals = levels.copy()
        if np.count_nonzero(held) > PRIOR_WEIGHT:
            model, tested = cls(params, fitted), rows.where(held)
            reduced = state.with_histories(users, rows.where(~held))
            if cls.learns_from_history:
                with suppress(CannotTrain):
                    model = cls(params, cls.fit_scores(params.model_copy(update=model.chosen), reduced, context))
            for k in np.flatnonzero(np.diff(tested.indptr)).tolist():
                query, test = reduced.query(users[k]), tested.of_user(k)
                levels.append(_standardised(model.score_all(query, reduced), test.item))
                residuals.append(
                    state.policy.scale.bounded(test.value) - reduced.baseline.estimate(query.evidence, test.item)
                )
        x, y = np.concatenate(levels), np.concatenate(residuals)
        x, y = x[~np.isnan(x)], y[~np.isnan(x)]
        prior = PRIOR_SLOPE * (state.policy.scale.high - state.policy.scale.low)
        x_mean, y_mean = (float(values.sum()) / (len(values) + PRIOR_WEIGHT) for values in (x, y))
        best = ((x - x_mean) @ (y - y_mean) + PRIOR_WEIGHT * prior) / ((x - x_mean) @ (x - x_mean) + PRIOR_WEIGHT)
        slope = max(float(best), prior / 20)
        return replace(fitted, metadata={**fitted.metadata, "shift": y_mean - slope * x_mean, "slope": slope})

    def _base(self, query: Query, state: DatasetState, items: Ints) -> Floats:
        """For each item, the predicted rating at this user's mean score."""
        return state.baseline.estimate(query.evidence, items) + float(self.fitted.metadata["shift"])

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        scores = self.score_all(query, state)
        ratings = self._base(query, state, items) + self.fitted.metadata["slope"] * _standardised(scores, items)
        return scores_of(scores, items), ratings.clip(*state.policy.scale)

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        scores = self.score_all(query, state)
        assert scores is not None
        mean, spread = _moments(scores)
        explanations = []
        bases = self._base(query, state, items)
        for score, base, terms in zip(scores[items], bases, self.explain(query, state, items), strict=True):
            z = (score - mean) / spread
            factor = self.fitted.metadata["slope"] / spread * (np.arcsinh(z) / z if z else 1)
            explanations.append([single("baseline", base - factor * mean), *(part.times(factor) for part in terms)])
        return explanations


def _moments(scores: Floats) -> tuple[float, float]:
    """The mean and the standard deviation of the scores that are not NaN. Without any spread, 0 and infinity."""
    known = scores[~np.isnan(scores)]
    if not len(known) or np.ptp(known) < 1e-9:
        return 0.0, np.inf
    return float(known.mean(dtype=np.float64)), float(known.std(dtype=np.float64))


def _standardised(scores: Floats | None, items: Ints) -> Floats:
    """asinh(z) for each of `items`, where z is its score standardised over `scores`. NaN if it has no score."""
    mean, spread = (0.0, np.inf) if scores is None else _moments(scores)
    return np.arcsinh((scores_of(scores, items) - mean) / spread)
