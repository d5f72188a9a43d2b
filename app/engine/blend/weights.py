"""A blend's weights, and how they are learned from lists whose right answers are known.

score = Σ gain × squash(Σ weight × signal applied to form) + Σ weight × fact × context

The weights of signals and forms are never negative, so a liked item never counts against the items that it links to.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.engine.arrays import Floats, Mask
from app.engine.blend.descent import minimised
from app.engine.blend.signals import CONTEXTS, FACTS, Recipe

# The pull towards the fixed weights. It weakens as there are more lists to learn from.
PULL_IN_LISTS = 1.5
# However little the data shows it, a dislike counts against similar items.
LEAST_AGAINST = 0.2
FIXED_FORMS: dict[str, dict[str, float]] = {
    "ease": {"strength": 2, "against": 1},
    "cosine": {"strength": 0.3, "against": 0.3},
    "content": {"strength": 0.5, "against": 0.5},
    "follows": {"last-5": 1, "recent-favorites": 0.5},
    "orders": {"strength": 3},
    "precedes": {"last-2": 0.1},
    "adjacent": {"last-2": 0.3},
}


def squash(values: Floats) -> Floats:
    """Nearly x for a small x, and √x for a large one: agreement among signals beats the certainty of one."""
    squashed: Floats = values / np.sqrt(1 + np.abs(values))
    return squashed


@dataclass(frozen=True)
class Weights:
    # Links × forms.
    forms: Floats
    als: float
    # One for each link, and then one for ALS.
    gains: Floats
    # Facts × contexts.
    facts: Floats

    @classmethod
    def fixed(cls, recipe: Recipe) -> Self:
        table = np.array(
            [[FIXED_FORMS[link].get(form, 0) for form in recipe.forms] for link in recipe.item_weights], np.float32
        )
        facts = np.zeros((len(FACTS), len(CONTEXTS)), np.float32)
        facts[FACTS.index("popularity"), 0], facts[FACTS.index("expected-rating"), 0] = 0.05, 0.3
        return cls(table, 3.0, np.ones(len(recipe.signals), np.float32), facts)

    def flat(self) -> Floats:
        return np.concatenate([self.forms.ravel(), [self.als], self.gains, self.facts.ravel()])

    def shaped_like(self, flat: Any) -> "Weights":
        table, als, gains, facts = np.split(
            np.asarray(flat, np.float32), np.cumsum([self.forms.size, 1, len(self.gains)])
        )
        return Weights(table.reshape(self.forms.shape), float(als[0]), gains, facts.reshape(self.facts.shape))

    def named(self, recipe: Recipe) -> dict[str, Any]:
        def nonzero(names: Any, values: Floats) -> dict[str, float]:
            return {name: round(value, 4) for name, value in zip(names, values.tolist(), strict=True) if value}

        inner = [*(nonzero(recipe.forms, row) for row in self.forms), {"all": round(self.als, 4)}]
        signals = zip(recipe.signals, self.gains.tolist(), inner, strict=True)
        facts = nonzero([f"{fact} {context}".strip() for fact in FACTS for context in CONTEXTS], self.facts.ravel())
        return {
            "signals": {name: {"gain": round(gain, 4), "forms": forms} for name, gain, forms in signals},
            "item_facts": facts,
        }


@dataclass(frozen=True)
class Lists:
    """Candidates for some subjects. The last two axes of each array are subjects × candidates."""

    # Links × forms × …
    linked: Floats
    als: Floats
    # Facts × …, and subjects × contexts.
    facts: Floats
    contexts: Floats
    wanted: Mask
    # For each subject, counting those that are not among the candidates.
    wanted_in_all: Floats

    def of(self, subjects: Mask) -> "Lists":
        linked, als, facts = (np.compress(subjects, array, axis=-2) for array in (self.linked, self.als, self.facts))
        return Lists(linked, als, facts, self.contexts[subjects], self.wanted[subjects], self.wanted_in_all[subjects])

    def sums(self, weights: Weights) -> Floats:
        linked = weights.forms[:, None] @ self.linked.reshape(*weights.forms.shape, -1)
        return np.concatenate([linked.reshape(-1, *self.als.shape), [self.als * np.float32(weights.als)]])

    def prior(self, weights: Weights) -> Floats:
        prior: Floats = np.einsum("fsc,fs->sc", self.facts, weights.facts @ self.contexts.T)
        return prior


def learn(lists: Lists, start: Weights, anchor: Weights, iterations: int, deadline: float) -> Weights:
    """Minimises the softmax loss of the wanted items among each list's candidates."""
    lists = lists.of(lists.wanted.sum(axis=1) > 0)
    if not len(lists.wanted):
        return start
    # A list's weight is what it can gain in nDCG@10.
    targets = lists.wanted / np.minimum(lists.wanted_in_all, 10)[:, None]
    targets = (targets / targets.sum()).astype(np.float32)
    mass, linked = targets.sum(axis=1, keepdims=True), lists.linked.reshape(*start.forms.shape, -1)
    # The search runs in units of each input's spread.
    spreads = [
        linked.std(axis=2).ravel(),
        [lists.als.std()],
        np.ones(len(start.gains)),
        np.repeat(lists.facts.std(axis=2).mean(axis=1), len(CONTEXTS)),
    ]
    unit = np.concatenate(spreads).clip(min=1e-2)
    center, pull = anchor.flat() * unit, PULL_IN_LISTS / len(targets)

    def loss(point: Floats) -> tuple[float, Floats]:
        weights = start.shaped_like(point / unit)
        sums = lists.sums(weights)
        sizes = 1 + np.abs(sums)
        shrink = 1 / np.sqrt(sizes)
        squashed = (sums * shrink).reshape(len(sums), -1)
        scores = (weights.gains @ squashed).reshape(targets.shape) + lists.prior(weights)
        scores -= scores.max(axis=1, keepdims=True)
        chances = np.exp(scores)
        total = chances.sum(axis=1, keepdims=True)
        slope = chances * (mass / total) - targets
        inner = (slope * shrink * (0.5 + 0.5 / sizes)).reshape(len(sums), -1) * weights.gains[:, None]
        of_facts = np.einsum("fsc,sc->fs", lists.facts, slope) @ lists.contexts
        gradient = Weights(
            (linked @ inner[:-1, :, None])[..., 0],
            float(inner[-1] @ lists.als.ravel()),
            squashed @ slope.ravel(),
            of_facts,
        )
        value = (mass * np.log(total)).sum(dtype=np.float64) - (targets * scores).sum(dtype=np.float64)
        return value + pull * np.square(point - center).sum(), gradient.flat() / unit + 2 * pull * (point - center)

    least = np.zeros_like(anchor.forms)
    least[:, 0] = anchor.forms[:, 0] * LEAST_AGAINST
    lowest = Weights(least, 0.01, np.full(len(start.gains), 0.05), np.full(start.facts.shape, -np.inf)).flat() * unit
    return start.shaped_like(
        minimised(loss, start.flat() * unit, [(low, None) for low in lowest], iterations, deadline) / unit
    )
