"""Tastes as a few factors: those of implicit ALS, and those of the ratings."""

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.fitting import FitContext, Fitted
from app.engine.kernels.features import dot_rows
from app.engine.models.als import Als, AlsParams
from app.engine.models.biased_mf import BiasedMf, BiasedMfParams
from app.engine.ranker.curves import Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData, shares

FEWEST_ITERATIONS = 2


class ImplicitFactors(Signal):
    name = "als"
    features = [Feature.evidence("score", 3, (-1, -0.1, 0, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 0.9, 2))]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.model = Als(AlsParams(), fitted)

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        if not data.summary.entries:
            return None
        params = AlsParams()
        if data.refresh is None or cls.name not in data.earlier:
            return Als.fit_scores(params, data.sample, FitContext())
        params = AlsParams(iterations=max(round(data.refresh * params.iterations), FEWEST_ITERATIONS))
        return Als.fit_from(data.earlier[cls.name], params, data.sample, FitContext())

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        if self.name not in history.memo:
            history.memo[self.name] = self.model.fold_in_one(history.evidence.within(len(self.model.items)))
        dot_rows(self.model.items, candidates.items, history.memo[self.name], values)

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats:
        size, amounts = len(self.model.items), np.zeros((len(items), len(history.items)))
        amounts[:, history.items < size] = self.model.contributions(
            history.evidence.within(size), items.clip(max=size - 1)
        )
        return np.asarray(amounts * shares(values, terms).T)


class ExpectedRating(Signal):
    """In standard deviations: how well everyone rates an item, and how much better this user would."""

    name = "expected-rating"
    features = [
        Feature.linear("of everyone", -1.5, 1, 0.3, rises=True),
        Feature.linear("of this user", -1, 1, 0.3, rises=True),
    ]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.model = BiasedMf(BiasedMfParams(), fitted)

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        if not data.sample.has_ratings:
            return None
        return data.from_sample(lambda sample: BiasedMf.fit(BiasedMfParams(), sample, FitContext()))

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        if self.name not in history.memo:
            # The last factor of an item is its bias, and that of a user is the same for every item.
            vectors, user = (
                np.zeros((2, self.model.items.shape[1]), np.float32),
                self.model.user_factors(history.evidence),
            )
            vectors[0, -1], vectors[1, :-1] = self.model.items[0, -1], 0 if user is None else user[:-1]
            history.memo[self.name] = vectors
        dot_rows(self.fitted.arrays["items"], candidates.items, history.memo[self.name], values)
