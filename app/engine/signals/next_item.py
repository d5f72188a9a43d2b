"""What comes next, by sequence embeddings."""

from contextlib import suppress

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, some_best
from app.engine.fitting import CannotTrain, Fitted
from app.engine.kernels.features import dot_rows
from app.engine.models.next_item import NextItem, NextItemParams
from app.engine.ranker.curves import Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData, shares

# Training goes on from the validation's embeddings for this share of the usual time.
FURTHER_TRAINING = 0.5
# With fewer rows than this, embeddings add nothing to counts.
FEWEST_ROWS = 20_000
# An item's vector is half trusted once this many users have had it.
HALF_TRUSTED = 20
_COSINES = (-0.5, 0, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class NextItemSignal(Signal):
    name = "next-item"
    features = [Feature.evidence("cosine", 1, _COSINES), Feature.evidence("trusted cosine", 0.3, _COSINES)]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.model = NextItem(NextItemParams(), fitted)

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        earlier, users = data.earlier.get(cls.name), data.state.item_stats.user_counts
        with suppress(CannotTrain):
            if data.is_dated and (earlier or data.liked.nnz >= FEWEST_ROWS):
                fitted = NextItem.fit_from(earlier, NextItemParams(), data.state, FURTHER_TRAINING if earlier else 1)
                return Fitted({**fitted.arrays, "trust": (users / (users + HALF_TRUSTED)).astype(np.float32)})
        return None

    def _vector(self, history: History) -> Floats:
        if self.name not in history.memo:
            likes = history.evidence.strength.clip(min=0)
            history.memo[self.name] = self.model.history_weights(history.items, likes)[0]
        vector: Floats = history.memo[self.name]
        return vector

    def retrieve(self, history: History, k: int, eligible: Mask) -> Ints:
        return some_best(self.model.directions @ self._vector(history), eligible, 1e-6, k // 4)

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        dot_rows(self.model.directions, candidates.items, self._vector(history)[None], values)
        values[1] = values[0] * self.fitted.arrays["trust"].take(candidates.items, mode="clip")

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats:
        known = items.clip(max=len(self.model.directions) - 1)
        amounts = self.model.contributions(history.items, history.evidence.strength.clip(min=0), known)
        return np.asarray(amounts * shares(values[0], terms.sum(axis=0))[:, None])
