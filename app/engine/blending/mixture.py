"""Signals and weights together: the scores of a history, and their reasons."""

import numpy as np

from app.engine import kernels
from app.engine.arrays import Floats, Ints
from app.engine.blending.forms import forms
from app.engine.blending.signals import Signals
from app.engine.blending.weights import Weights, squash
from app.engine.evidence import Evidence
from app.engine.kernels.links import mix
from app.engine.reasons import Explanation, Terms, single
from app.engine.world import World


class Mixture:
    """A history here is not empty, and holds only items that the signals know."""

    def __init__(self, signals: Signals, weights: Weights) -> None:
        self.signals, self.weights = signals, weights

    def _coefficients(self, history: Evidence) -> Floats:
        return self.weights.forms @ forms(history, self.signals.recipe.dated)

    def sums(self, history: Evidence) -> Floats:
        """Signals × items."""
        signals, sums = self.signals, np.zeros((len(self.weights.gains), self.signals.size), np.float32)
        for row, links, coefficients in zip(sums, signals.links, self._coefficients(history), strict=False):
            links.applied(history.item, coefficients, row)
        np.dot(signals.als.items, signals.als.user_factors(history) * self.weights.als, out=sums[-1])
        return sums

    def _priors(self, history: Evidence, world: World) -> tuple[Floats, Floats | None]:
        """What an item's standing and its expected rating add. Never negative: a score has its evidence's sign."""
        weights = self.weights.facts @ self.signals.context(history)
        standing = weights[:-1] @ self.signals.facts(world)
        standing -= standing[standing.argmin()]
        if not self.signals.recipe.rated:
            return standing, None
        liking = weights[-1] * self.signals.expected_ratings(history)
        return standing, liking - liking.min()

    def evidence(self, history: Evidence) -> Floats:
        return np.asarray(self.weights.gains @ squash(self.sums(history)))

    def score(self, history: Evidence, world: World) -> Floats:
        prior, liking = self._priors(history, world)
        if liking is not None:
            prior += liking
        # With nothing liked, the history can only speak against items.
        if history.strength[history.strength.argmax()] <= 0:
            prior[:] = np.nan
        if self.signals.size >= kernels.MANY_ITEMS:
            mix(self.sums(history), self.weights.gains, prior, scores := np.zeros(len(prior), np.float32))
            return scores
        evidence = self.evidence(history)
        return np.where(evidence > 0, evidence + prior, np.where(evidence < 0, evidence, np.nan))

    def by_item(self, history: Evidence, items: Ints) -> list[Terms]:
        """The evidence for each of these items, split over the history."""
        parts = [
            links.between(history.item, items).T * coefficients
            for links, coefficients in zip(self.signals.links, self._coefficients(history), strict=True)
        ]
        amounts = np.array([*parts, self.signals.als.contributions(history, items) * self.weights.als])
        factors = self.weights.gains[:, None] / np.sqrt(1 + np.abs(amounts.sum(axis=2)))
        return [Terms("item", history.item, row) for row in np.einsum("sih,si->ih", amounts, factors)]

    def explain(self, history: Evidence, world: World, items: Ints) -> list[Explanation]:
        favored = self.score(history, world)[items] > 0
        standing, liking = ((0 if prior is None else prior[items]) * favored for prior in self._priors(history, world))
        return [
            [
                terms,
                single("popularity", standing[k]),
                single("baseline", liking[k], "expected rating"),
            ]
            for k, terms in enumerate(self.by_item(history, items))
        ]
