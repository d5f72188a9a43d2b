"""What comes next, by sequence embeddings."""

from contextlib import suppress

import numpy as np

from app.engine.arrays import Floats, Ints, Mask
from app.engine.cluster import elsewhere
from app.engine.fitting import CannotTrain, Fitted
from app.engine.kernels.features import EMBEDDING_WIDTH, dot_rows, sequence_features
from app.engine.models.next_item import NextItem, NextItemParams
from app.engine.ranker.curves import Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData, shares
from app.engine.solvers.vector_index import VectorIndex, build_index

# Training goes on from the validation's embeddings for this share of the usual time.
FURTHER_TRAINING = 0.5
# With fewer rows than this, embeddings add nothing to counts.
FEWEST_ROWS = 20_000
# An item's vector is half trusted once this many users have had it.
HALF_TRUSTED = 20
# A sum blurs several interests, so a candidate is also compared with each of so many of the last liked items.
COMPARED_SINGLY = 8
PARAMS = NextItemParams(factors=EMBEDDING_WIDTH)
_COSINES = (-0.5, 0, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class NextItemSignal(Signal):
    name = "next-item"
    features = [
        Feature.evidence("cosine", 1, _COSINES),
        Feature.evidence("trusted cosine", 0.3, _COSINES),
        Feature.evidence("closest single item", 0.2, _COSINES),
    ]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.model = NextItem(PARAMS, fitted)
        self._index = VectorIndex(fitted.arrays)

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        earlier, users = data.earlier.get(cls.name), data.sample.item_stats.user_counts
        with suppress(CannotTrain):
            if data.is_dated and (earlier or data.summary.likes >= FEWEST_ROWS):
                share = (data.refresh or FURTHER_TRAINING) if earlier else 1
                fitted = NextItem.fit_from(earlier, PARAMS, data.sample, share)
                directions, trained = fitted.arrays["directions"], np.flatnonzero(fitted.arrays["lengths"])
                index = elsewhere(lambda: build_index(directions, trained))
                return Fitted({**fitted.arrays, **index, "trust": (users / (users + HALF_TRUSTED)).astype(np.float32)})
        return None

    def _vector(self, history: History) -> Floats:
        """1 × factors."""
        if self.name not in history.memo:
            likes = np.maximum(history.evidence.strength, 0)
            history.memo[self.name] = self.model.history_weights(history.items, likes)[0][None]
        vector: Floats = history.memo[self.name]
        return vector

    def retrieve(self, history: History, k: int, eligible: Mask) -> Ints:
        return self._index.take(self._vector(history), k // 4, eligible)

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        last = history.items[self._last_liked(history)]
        sequence_features(
            self.model.directions, self.fitted.arrays["trust"], candidates.items, self._vector(history), last, values
        )

    def _last_liked(self, history: History) -> Ints:
        """Their places in the history."""
        return ((history.evidence.strength > 0) & (history.items < len(self.model.directions))).nonzero()[0][
            -COMPARED_SINGLY:
        ]

    def _single_cosines(self, history: History, items: Ints) -> tuple[Ints, Floats]:
        """The places of the last liked items in the history, and their cosines with other items than themselves."""
        directions, places = self.model.directions, self._last_liked(history)
        cosines = np.empty((len(places), len(items)), np.float32)
        dot_rows(directions, items, directions[history.items[places]], cosines)
        return places, cosines * (history.items[places, None] != items)

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats:
        known = items.clip(max=len(self.model.directions) - 1)
        amounts = self.model.contributions(history.items, history.evidence.strength.clip(min=0), known)
        amounts = amounts * shares(values[0], terms[0] + terms[1])[:, None]
        places, cosines = self._single_cosines(history, items)
        if len(places):
            amounts[np.arange(len(items)), places[cosines.argmax(axis=0)]] += terms[2]
        return np.asarray(amounts)
