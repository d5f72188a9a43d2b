"""A generalised additive model: score = Σ curve(feature), so that each feature's part in a score is exact.

A curve is piecewise linear and passes through 0. Its shape also depends on the length of the history, and on whether
the candidate would be a repeat.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import Floats
from app.engine.kernels.ranker import add_terms

SEGMENTS = 10
# Each curve is tabled for histories of these lengths, and is interpolated between them.
LENGTHS = (1, 4, 16, 64, 256)
# For a sum of weights, in which a typical item's strongest weight is 1.
EVIDENCE_KNOTS = (-1, -0.1, 0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


@dataclass(frozen=True)
class Feature:
    name: str
    # Where the curve may bend. Beyond the first and the last it is flat, so that no odd value can run away.
    knots: tuple[float, ...]
    # The curve at the knots, before anything has been learned.
    prior: tuple[float, ...]
    # Whether the curve must rise, as it must for anything that is evidence for an item.
    rises: bool = True
    # The share of the prior's slopes that a rising curve keeps at each of the `LENGTHS`, whatever the data says.
    least: tuple[float, ...] = (0,) * len(LENGTHS)

    @classmethod
    def evidence(cls, name: str, weight: float, knots: Sequence[float] = EVIDENCE_KNOTS) -> Self:
        """The prior is weight × x for a small x, and its root for a large one: agreement beats one strong signal."""
        return cls(name, tuple(knots), tuple(weight * x / math.sqrt(1 + abs(weight * x)) for x in knots))

    @classmethod
    def linear(cls, name: str, low: float, high: float, slope: float = 0, rises: bool = False) -> Self:
        """With evenly spaced knots, and a straight line as the prior."""
        knots = tuple(np.linspace(low, high, SEGMENTS + 1).tolist())
        return cls(name, knots, tuple(slope * x for x in knots), rises)

    @classmethod
    def free(cls, name: str, knots: Sequence[float]) -> Self:
        """It may take any shape, and counts for nothing until it has been learned."""
        return cls(name, tuple(knots), (0,) * len(knots), rises=False)


def place_of_length(length: int) -> float:
    """Where a history's length lies among the `LENGTHS`, from 0 for the first."""
    return min(math.log(max(length, 1), 4), len(LENGTHS) - 1)


class Ranker:
    def __init__(self, features: Sequence[Feature], slopes: Floats | None = None) -> None:
        """`slopes` is lengths × (new, repeat) × features × segments. The default is the priors'."""
        self.features, self.knots = features, np.array([feature.knots for feature in features], np.float32)
        prior = np.diff([feature.prior for feature in features]) / np.diff(self.knots)
        shape = (len(LENGTHS), 2, *prior.shape)
        self.slopes = np.ascontiguousarray(np.broadcast_to(prior if slopes is None else slopes, shape), np.float32)
        self._stacked = self.slopes.reshape(-1, *prior.shape)

    def scores(self, values: Floats, length: int, is_repeat: Floats) -> Floats:
        """From features × candidates, for a history of this length. `is_repeat` is 1 or 0 for each candidate."""
        scores = np.zeros((1, values.shape[1]), np.float32)
        add_terms(values, self.knots, self._stacked, place_of_length(length), is_repeat, scores)
        return np.asarray(scores[0])

    def terms(self, values: Floats, length: int, is_repeat: Floats) -> Floats:
        """Each feature's part in those scores."""
        terms = np.zeros_like(values)
        add_terms(values, self.knots, self._stacked, place_of_length(length), is_repeat, terms)
        return terms

    def curves(self, length: int, of_repeats: bool) -> Floats:
        """Each feature's term at its knots."""
        return self.terms(self.knots, length, np.full(SEGMENTS + 1, of_repeats, np.float32))
