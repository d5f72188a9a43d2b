"""A model applied to one query, as the pipeline sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, best_eligible, looked_up
from app.engine.data.leaders import Ranking
from app.engine.reasons import Explanation, Kind, single


class Candidates(NamedTuple):
    """Distinct items, best first, and their scores."""

    items: Ints
    scores: Floats


class Scorer(ABC):
    """Holds what a model has worked out for one query, so that retrieving, scoring and explaining share it."""

    # Whether it has scored every item already, so that retrieving them all costs little more than retrieving ten.
    is_exhaustive: ClassVar[bool] = False

    @abstractmethod
    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        """Up to k of the best items that the model speaks for. `eligible` has an entry for each item."""

    @abstractmethod
    def score(self, items: Ints) -> Floats:
        """The scores of these distinct items, NaN where there is no evidence."""

    @abstractmethod
    def explain(self, items: Ints) -> list[Explanation]:
        """For each of these items, which all have a score, terms that add up to it."""

    def disfavored(self) -> Ints:
        """The items that there is evidence against. They are listed after those with no evidence at all."""
        return NO_INDICES


class ExhaustiveScorer(Scorer):
    """Retrieves from a score for every item, which is exact.

    `scores` is NaN where there is no evidence, and may stop short of the newest items. A score under `floor` is
    evidence against the item. Equal scores go by the larger of `ties`, and then by the item's position.
    """

    is_exhaustive = True

    def __init__(
        self,
        scores: Floats,
        explain: Callable[[Ints], list[Explanation]] | None = None,
        floor: float = -np.inf,
        ties: Floats | None = None,
    ) -> None:
        self.scores, self._explain, self._floor, self._ties = scores, explain, floor, ties

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        items = best_eligible(self.scores[: len(eligible)], eligible, self._floor, k, self._ties)
        return Candidates(items, self.scores.take(items))

    def score(self, items: Ints) -> Floats:
        return looked_up(self.scores, items, np.nan)

    def explain(self, items: Ints) -> list[Explanation]:
        return self._explain(items) if self._explain else [[] for _ in items]

    def disfavored(self) -> Ints:
        return np.flatnonzero(self.scores < self._floor)


class RankingScorer(ExhaustiveScorer):
    """For scores that are the same for everyone."""

    def __init__(self, ranking: Ranking, kind: Kind, name: str | None = None) -> None:
        scores = ranking.scores
        super().__init__(scores, lambda items: [[single(kind, score, name)] for score in scores[items].tolist()])
        self._ranking = ranking

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        items = self._ranking.best(k, eligible)
        return Candidates(items, self.scores.take(items))

    def disfavored(self) -> Ints:
        return NO_INDICES
