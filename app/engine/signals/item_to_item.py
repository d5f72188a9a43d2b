"""Signals that are sparse items × items matrices: a feature is Σ weighting(j) × weight(j, i) over the history."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, packed, ratio, unpacked, with_values
from app.engine.cluster import elsewhere
from app.engine.fitting import Fitted
from app.engine.kernels.features import LANES, WEIGHTINGS
from app.engine.kernels.item_weights import add_votes, lead_with_largest, sum_over_history
from app.engine.ranker.curves import EVIDENCE_KNOTS, LENGTHS, Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData, shares
from app.engine.solvers.weight_matrix import WeightMatrix

TIMELESS = ("all", "rare", "favorites", "cart", "dislikes")
# However little the data shows it, a dislike counts against similar items and a cart for them: by these shares of their
# priors, at each length of history.
LEAST_AGAINST, LEAST_FOR_CART = (0.2,) * len(LENGTHS), (0, 0.15, 0.3, 0.4, 0.4)
# In choosing candidates, an item of the history votes with so many of its largest weights, unless it hardly counts.
VOTING_WEIGHTS, NEGLIGIBLE_VOTE = 80, 0.005


def _scaled(weights: Sparse, user_counts: Floats) -> Sparse:
    """The typical item's strongest weight becomes 1, so that the ranker's curves hold as the data grows."""
    # A copy, as `max` would sort the given arrays in place.
    weights = weights.sorted_indices()
    strongest = weights.max(axis=1).toarray().ravel()
    importance = (user_counts + 1e-3) * (strongest > 0)
    weights.data /= float(ratio(strongest @ importance, importance.sum(), 1))
    weights = with_values(weights, weights.data.astype(np.float32, copy=False))
    lead_with_largest(weights.indptr, VOTING_WEIGHTS, weights.indices, weights.data)
    return weights


class ItemToItem(Signal):
    # The weightings of the history that it reads, each with its weight before anything has been learned.
    weightings: ClassVar[dict[str, float]]
    # By weighting, its part in choosing candidates.
    votes: ClassVar[dict[str, float]] = {}

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.matrix, names = WeightMatrix(unpacked("weights", fitted.arrays)), fitted.metadata["weightings"]
        self.features = [self._feature(name) for name in names]
        self._chosen = np.array([WEIGHTINGS.index(name) for name in names], np.int32)
        self._votes = np.zeros((1, LANES), np.float32)
        self._votes[0, self._chosen] = [self.votes.get(name, 0) for name in names]

    def _feature(self, weighting: str) -> Feature:
        weight = self.weightings[weighting]
        if weighting == "dislikes":
            feature = Feature.evidence(weighting, weight, [-x for x in reversed(EVIDENCE_KNOTS)])
            return replace(feature, least=LEAST_AGAINST)
        feature = Feature.evidence(weighting, weight)
        return replace(feature, least=LEAST_FOR_CART) if weighting == "cart" else feature

    @classmethod
    @abstractmethod
    def item_weights(cls, data: TrainingData) -> Sparse | None: ...

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        if (weights := cls.item_weights(data)) is None:
            return None
        names = [
            name
            for name in cls.weightings
            if (data.is_dated or name in TIMELESS) and (data.summary.is_graded or name != "favorites")
        ]
        scaled = elsewhere(partial(_scaled, weights, data.state.item_stats.user_counts))
        return Fitted(packed("weights", scaled), {"weightings": names})

    def vote(self, history: History, count: int, votes: Floats, voted: Ints) -> int:
        """Adds to the votes of all items. `voted` names the `count` that have any, and their new number is returned."""
        limits = (VOTING_WEIGHTS, NEGLIGIBLE_VOTE)
        return add_votes(*self.matrix.parts, history.items, history.weights, self._votes, *limits, count, votes, voted)

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        sum_over_history(
            *self.matrix.parts,
            history.items,
            history.weights,
            self._chosen,
            candidates.places,
            *candidates.scratch,
            values,
        )

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats:
        weights = shares(values, terms).T @ history.weights.T[self._chosen]
        return np.asarray(self.matrix.between(history.items, items).T * weights)
