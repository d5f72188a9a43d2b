"""The bias estimate of a rating: the mean, plus how much better the item is and how much kinder the user."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import Arrays, Floats, Ints, Sparse, looked_up, row_ids, row_totals, with_values
from app.engine.data.evidence import Evidence
from app.engine.data.item_stats import ItemStats

# Each bias is a mean over the ratings and this many imagined neutral ones, so that a single rating moves it little.
DAMPING = 5


class Baseline:
    """b(u, i) = μ + bᵢ + bᵤ, with bᵢ = Σ (r − μ) / (nᵢ + 5) and bᵤ = Σ (r − μ − bᵢ) / (nᵤ + 5)."""

    def __init__(self, mean: float, item_bias: Floats) -> None:
        self.mean, self.item_bias = mean, item_bias

    @staticmethod
    def of(item_stats: ItemStats) -> "Baseline":
        return _LiveBaseline(item_stats)

    @classmethod
    def unpacked(cls, arrays: Arrays) -> Self:
        return cls(float(arrays["baseline.mean"][0]), arrays["baseline.item_bias"])

    def packed(self) -> dict[str, NDArray[Any]]:
        return {"baseline.mean": np.array([self.mean]), "baseline.item_bias": self.item_bias}

    def of_items(self, items: Ints) -> Floats:
        return self.mean + looked_up(self.item_bias, items, 0)

    def estimate(self, evidence: Evidence, items: Ints) -> Floats:
        rated = evidence.rated
        residuals = evidence.rating[rated] - self.of_items(evidence.item[rated])
        return self.of_items(items) + float(residuals.sum()) / (len(residuals) + DAMPING)

    def residuals(self, ratings: Sparse) -> Sparse:
        """r − b(u, i) for a users × items matrix."""
        residuals = ratings.data - self.of_items(ratings.indices)
        user_bias = row_totals(ratings, residuals) / (np.diff(ratings.indptr) + DAMPING)
        return with_values(ratings, residuals - user_bias[row_ids(ratings.indptr)])


class _LiveBaseline(Baseline):
    """A rating moves the mean and so every item's bias. Only the biases that are asked for are worked out."""

    def __init__(self, item_stats: ItemStats) -> None:
        self._sums, self._counts = item_stats.rating_sum, item_stats.rating_count
        self.mean = float(self._sums.sum()) / max(item_stats.ratings, 1)

    def _bias(self, sums: Floats, counts: Floats) -> Floats:
        return (sums - self.mean * counts) / (counts + DAMPING)

    @cached_property
    def item_bias(self) -> Floats:  # type: ignore[override]
        return self._bias(self._sums, self._counts)

    def of_items(self, items: Ints) -> Floats:
        if len(items) > len(self._sums):
            return super().of_items(items)
        return self.mean + self._bias(looked_up(self._sums, items, 0), looked_up(self._counts, items, 0))
