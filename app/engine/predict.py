"""Predictions for given items, with the bias estimate wherever the model has no evidence."""

from typing import NamedTuple

import numpy as np

from app.engine.arrays import Ints, looked_up
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.base import Model
from app.engine.reasons import Explanation, single

UNKNOWN_ITEM = -1


class Prediction(NamedTuple):
    score: float
    rating: float | None
    by_model: bool
    explanation: Explanation


def predict(model: Model | None, query: Query, state: DatasetState, items: Ints, explain: bool) -> list[Prediction]:
    """An explanation adds up to the rating, or to the score where the dataset has no ratings."""
    (items := items.copy())[items != UNKNOWN_ITEM] = state.product_of(items[items != UNKNOWN_ITEM])
    by_item = {} if model is None else _by_model(model, query, state, items, explain)
    if unanswered := [item for item in items.tolist() if item not in by_item]:
        by_item |= zip(unanswered, _by_baseline(query, state, np.array(unanswered)), strict=True)
    return [by_item[item] for item in items.tolist()]


def _by_baseline(query: Query, state: DatasetState, items: Ints) -> list[Prediction]:
    if rated := state.has_ratings:
        fallback = state.baseline.estimate(query.evidence, items).clip(*state.policy.scale)
    else:
        fallback = looked_up(state.popularity, items, 0)
    return [
        Prediction(value, value if rated else None, False, [single("baseline" if rated else "popularity", value)])
        for value in fallback.tolist()
    ]


def _by_model(model: Model, query: Query, state: DatasetState, items: Ints, explain: bool) -> dict[int, Prediction]:
    rated, known = state.has_ratings, np.array(sorted(set(items.tolist()) - {UNKNOWN_ITEM}), np.int64)
    if not len(known):
        return {}

    scores, ratings = model.predict(query, state, known)
    answered = ~np.isnan(ratings if rated else scores)
    known, scores, ratings = known[answered], np.where(np.isnan(scores), 0, scores)[answered], ratings[answered]
    explanations: list[Explanation] = [[]] * len(known)
    if explain and len(known):
        scorer = None if rated else model.scorer(query, state)
        explanations = scorer.explain(known) if scorer else model.explain_ratings(query, state, known)
    return {
        item: Prediction(score, rating if rated else None, True, explanation)
        for item, score, rating, explanation in zip(
            known.tolist(), scores.tolist(), ratings.tolist(), explanations, strict=True
        )
    }
