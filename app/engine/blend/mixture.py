"""Signals and weights together: the scores of a history, and their reasons."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from app.engine import kernels
from app.engine.arrays import Floats, Ints, top
from app.engine.blend.forms import HALF_LIVES, forms
from app.engine.blend.signals import Signals
from app.engine.blend.weights import Weights, squash
from app.engine.data.evidence import Evidence
from app.engine.data.state import DatasetState
from app.engine.reasons import Explanation, Terms, single
from app.engine.solvers.least_squares import in_cache_lines

NO_LIKING = np.zeros(0, np.float32)
# The evidence of a rating just under the middle of its scale.
LUKEWARM = 0.16
CLOSEST_TO_A_DISLIKE = 20


def _likes_anything(history: Evidence) -> bool:
    strength = history.strength
    return strength.item(strength.argmax()) >= LUKEWARM or bool((strength[~history.rated] > 0).any())


class Mixture:
    """A history here is not empty, and holds only items that the signals know."""

    def __init__(self, signals: Signals, weights: Weights) -> None:
        self.signals, self.weights = signals, weights

    def _coefficients(self, history: Evidence) -> Floats:
        return self.weights.forms @ forms(history, self.signals.recipe.dated)

    def sums(self, history: Evidence) -> Floats:
        """Signals × items."""
        signals, sums = self.signals, np.zeros((len(self.weights.gains), self.signals.size), np.float32)
        for row, item_weights, coefficients in zip(
            sums, signals.item_weights, self._coefficients(history), strict=False
        ):
            item_weights.applied(history.item, coefficients, row)
        np.dot(signals.als.items, signals.als.user_factors(history) * self.weights.als, out=sums[-1])
        return sums

    def _priors(self, history: Evidence, state: DatasetState) -> tuple[Floats, Floats]:
        """What an item's standing and its expected rating add. Never negative: a score has its evidence's sign."""
        weights = self.weights.facts @ self.signals.context(history)
        standing = weights[:-1] @ self.signals.facts(state)
        liking = weights[-1] * self.signals.expected_ratings(history)
        return standing - standing.min(), liking - liking.min()

    def evidence(self, history: Evidence) -> Floats:
        return np.asarray(self.weights.gains @ squash(self.sums(history)))

    def score(self, history: Evidence, state: DatasetState) -> Floats:
        if not _likes_anything(history):
            return self._against(history)
        if self.signals.size >= kernels.MANY_ITEMS:
            return self._by_kernel(history, state)
        evidence = self.evidence(history)
        favored = evidence + sum(self._priors(history, state))
        return np.where(evidence > 0, favored, np.where(evidence < 0, evidence, np.nan))

    def _against(self, history: Evidence) -> Floats:
        """Only the closest items. Every hit is a little like every other, and must stay for popularity to offer."""
        evidence = self.evidence(history)
        count = CLOSEST_TO_A_DISLIKE * np.count_nonzero(history.strength < 0)
        closest, scores = top(-evidence, np.flatnonzero(evidence < 0), int(count)), np.full_like(evidence, np.nan)
        scores[closest] = evidence[closest]
        return scores

    @cached_property
    def _kernel(self) -> tuple[Callable[..., None], tuple[Any, ...]]:
        from app.engine.kernels.mixture import scorer

        signals, weights, als, item_weights = self.signals, self.weights, self.signals.als, self.signals.stacked
        factors = in_cache_lines(als.items)
        return scorer(factors.shape[1]).load(), (
            *(HALF_LIVES, item_weights.indptr, item_weights.indices, item_weights.data),
            *(factors, in_cache_lines(als.diagonal[None]), float(als.params.alpha), signals.fitted.arrays["typical"]),
            *(weights.forms, weights.als, weights.gains, weights.facts),
        )

    def _by_kernel(self, history: Evidence, state: DatasetState) -> Floats:
        signals, (kernel, constants) = self.signals, self._kernel
        liking = signals.expected_ratings(history) if signals.rater else NO_LIKING
        table = np.empty((self.weights.forms.shape[1], len(history.item)), np.float32)
        sums, scores = np.zeros(signals.size, np.float32), np.zeros(signals.size, np.float32)
        kernel(
            history.item, history.strength, history.time, signals.facts(state), liking, *constants, table, sums, scores
        )
        return scores

    def by_item(self, history: Evidence, items: Ints) -> list[Terms]:
        """The evidence for each of these items, split over the history."""
        parts = [
            item_weights.between(history.item, items).T * coefficients
            for item_weights, coefficients in zip(self.signals.item_weights, self._coefficients(history), strict=True)
        ]
        amounts = np.array([*parts, self.signals.als.contributions(history, items) * self.weights.als])
        factors = self.weights.gains[:, None] / np.sqrt(1 + np.abs(amounts.sum(axis=2)))
        return [Terms("item", history.item, row) for row in np.einsum("sih,si->ih", amounts, factors)]

    def explain(self, history: Evidence, state: DatasetState, items: Ints) -> list[Explanation]:
        favored = self.score(history, state)[items] > 0
        standing, liking = (prior[items] * favored for prior in self._priors(history, state))
        return [
            [
                terms,
                single("popularity", standing[k]),
                single("baseline", liking[k], "expected rating"),
            ]
            for k, terms in enumerate(self.by_item(history, items))
        ]
