"""The broad structure of a wide, sparse catalog: a low-pass filter on the graph of users and items.

It is the truncated SVD of the matrix with each entry divided by the roots of its row's and its column's sums, as in
GF-CF (Shen and others, 2021). It relates items that share no user.
"""

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, ratio, row_ids, totals, with_values, without_empty_rows
from app.engine.cluster import elsewhere
from app.engine.fitting import Fitted
from app.engine.kernels.features import ALL, dot_rows
from app.engine.ranker.curves import Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData, shares
from app.engine.solvers.decomposition import leading_subspace

# The most factors, and the most for factors × items and for factors × rows, which set its memory and its time.
MAX_FACTORS, MAX_CELLS, MAX_WORK = 640, 30_000_000, 1_500_000_000


class Spectral(Signal):
    """Where rows have times, the sequence embeddings do its job."""

    name = "spectral"
    features = [Feature.evidence("all", 1)]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        # The weight from item j to item i is inputs[j] × factors[j] · factors[i].
        self._factors, self._inputs = fitted.arrays["factors"], fitted.arrays["inputs"]

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        if data.is_dated:
            return None
        liked = data.sampled_likes()
        rank = min(MAX_FACTORS, min(liked.shape) // 30, MAX_CELLS // liked.shape[1], MAX_WORK // max(liked.nnz, 1))
        if not 0 < data.ease_coverage < 0.95 or rank < 16:
            return None
        return elsewhere(lambda: cls._fitted(liked, rank))

    @staticmethod
    def _fitted(liked: Sparse, rank: int) -> Fitted:
        users, of_items = row_ids(liked.indptr), totals(liked.indices, liked.data, liked.shape[1])
        degrees = totals(users, liked.data, liked.shape[0])[users] * (of_items[liked.indices] + 2)
        normalised = with_values(liked, (liked.data / np.sqrt(degrees)).astype(np.float32))
        vectors = leading_subspace(without_empty_rows(normalised), rank)
        factors, inputs = vectors * np.sqrt(of_items, dtype=np.float32)[:, None], 1 / (of_items + 2)
        # As for the other signals, a typical item's strongest weight becomes 1.
        sample = np.random.default_rng(0).choice(liked.indices, 200)
        weights = (factors[sample] * inputs[sample, None].astype(np.float32)) @ factors.T
        weights[np.arange(len(sample)), sample] = 0
        inputs = ratio(inputs, weights.max(axis=1).mean(), 0).astype(np.float32)
        return Fitted({"factors": factors, "inputs": inputs})

    def _weighted(self, history: History) -> tuple[Floats, Floats]:
        """Features × history, and history × factors."""
        inputs = self._inputs.take(history.items, mode="clip") * (history.items < len(self._inputs))
        return history.weights.T[[ALL]] * inputs, self._factors.take(history.items, axis=0, mode="clip")

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        if self.name not in history.memo:
            history.memo[self.name] = np.matmul(*self._weighted(history))
        dot_rows(self._factors, candidates.items, history.memo[self.name], values)

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats:
        weights, factors = self._weighted(history)
        return np.asarray(
            self._factors.take(items, axis=0, mode="clip") @ factors.T * (shares(values, terms).T @ weights)
        )
