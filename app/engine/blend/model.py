"""A blend of many signals, with a ranker that is learned on the dataset itself."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, padded
from app.engine.blend import ratings
from app.engine.blend.alternatives import Alternatives
from app.engine.blend.carrying_over import carry_over, provenance
from app.engine.blend.onboarding import OnboardingScorer
from app.engine.blend.ranker_training import MOST_CANDIDATES
from app.engine.blend.ratings import KernelRatings
from app.engine.blend.rhythm import DueScorer, fit_rhythms
from app.engine.blend.scorer import BlendScorer
from app.engine.blend.tuning import TUNED_ROWS, Tuning, reusable_tuning, tune
from app.engine.data.item_stats import TrendKey
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.data.subsets import LARGE_ROWS, SAMPLED_ROWS
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size, require_history
from app.engine.models.base import Model
from app.engine.models.interests import INTERESTS
from app.engine.models.profiles import ContentParams
from app.engine.models.reverse_content import ReverseContent
from app.engine.reasons import Explanation
from app.engine.scoring import Scorer
from app.engine.signals.bank import SignalBank, fit_signals
from app.engine.signals.base import EASE_ITEMS, TrainingData
from app.engine.signals.content import ContentMatch
from app.engine.signals.popularity import Popularity
from app.engine.signals.trends import Trends
from app.engine.similarity.similarities import Similarities
from app.engine.solvers.item_weights import MOST_WEIGHTS
from app.settings import Settings
from app.values import Side

BY_USER_ATTRIBUTES = ContentParams(direction="users")


class BlendParams(Params):
    time_budget_seconds: Annotated[float, Field(ge=0, le=86_400)] = 240
    """How long tuning may take, besides the final fit. With 0, the blend has fixed weights."""

    def working_bytes(self, size: Size) -> float:
        """The largest of its stages: the content vectors, tuning, the factors, and the weights between items."""
        weights = min(size.items * min(size.items * 7, 1000), 100 * size.rows + 60 * size.items)
        if size.rows > LARGE_ROWS:
            weights = min(weights, (6 if size.dated else 3) * MOST_WEIGHTS)
        learning = min(MOST_CANDIDATES, size.users * 8 * min(size.items, 300)) * (280 if size.dated else 100)
        factors = size.items * (500 if size.dated else 250)
        kept = 16 * min(size.items, EASE_ITEMS) ** 2 + 12 * weights + factors + 24 * size.item_terms
        return max(
            ContentParams().working_bytes(size),
            BY_USER_ATTRIBUTES.working_bytes(size) + 60 * min(size.rows, SAMPLED_ROWS) if size.user_terms else 0,
            kept + learning + (160 if size.dated else 120) * min(size.rows, TUNED_ROWS),
            5 * factors + 80 * min(size.rows, SAMPLED_ROWS),
            kept + factors + 24 * size.rows,
        )

    def history_bytes(self, size: Size) -> float:
        return size.sample_bytes(SAMPLED_ROWS)

    def suit_cluster(self, settings: Settings) -> bool:
        return True


class Blend(Model):
    algorithm = "blend"
    Parameters = BlendParams

    def __init__(self, params: BlendParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.tuning, self.bank = Tuning.load(fitted.part("tuning")), SignalBank(fitted.part("signals"))
        self.ranker, self.content = self.tuning.ranker(self.bank), self.bank.find(ContentMatch)
        self._trends, self._popularity = self.bank.find(Trends), self.bank.find(Popularity)
        self._alternatives = Alternatives(self.bank)
        self.ratings = (
            KernelRatings(fitted.part("ratings"), bool(self._trends)) if "ratings" in fitted.metadata else None
        )
        self._by_users = (
            ReverseContent(BY_USER_ATTRIBUTES, fitted.part("users")) if "users" in fitted.metadata else None
        )
        self.fallbacks = [INTERESTS, self._by_users] if self._by_users else [INTERESTS]

    @classmethod
    def fit(cls, params: BlendParams, state: DatasetState, context: FitContext) -> Fitted:
        fitted, data = Fitted(), TrainingData(state, context=context)
        if ContentMatch.fit(data) is None:
            require_history(state)
        tuning = reusable_tuning(state, context) or tune(data, params.time_budget_seconds)
        if tuning.reused:
            carry_over(data, context)
        context.progress(0.7)
        bank = SignalBank(signals := fit_signals(data))
        if tuning.reused and context.previous and context.previous.metadata["features"] != bank.names:
            # The data allows other signals now, such as content once items have attributes.
            tuning = tune(TrainingData(state, memo=data.memo, context=context), params.time_budget_seconds)
        if state.user_index.types:
            with suppress(CannotTrain):
                by_users = partial(ReverseContent.fit_scores, BY_USER_ATTRIBUTES, context=FitContext())
                fitted = fitted.including("users", data.from_sample(by_users))
        if data.sample.has_ratings:
            fitted = fitted.including("ratings", data.from_sample(partial(ratings.fit_items, signals=signals)))
        fitted = fitted.including("rhythms", fit_rhythms(state))
        metadata = {
            **fitted.metadata,
            "features": bank.names,
            "typical_history": data.summary.typical_history,
            "provenance": provenance(data),
            "provisional": tuning.postponed,
        }
        return Fitted(fitted.arrays, metadata).including("signals", signals).including("tuning", tuning.saved())

    @property
    def numbers_used(self) -> frozenset[tuple[Side, str]]:
        parts = (self.content and self.content.model, self._by_users)
        return frozenset(name for part in parts if part for name in part.numbers_used)

    @property
    def findings(self) -> dict[str, Any]:
        """The curves are shown for a history of typical length."""
        length, tuning = self.fitted.metadata["typical_history"], self.tuning
        tables = {"at": self.ranker.knots, "new": self.ranker.curves(length, of_repeats=False)}
        if self.bank.repeats:
            tables["repeat"] = self.ranker.curves(length, of_repeats=True)
        curves = {
            name: {key: table[k].astype(float).round(4).tolist() for key, table in tables.items()}
            for k, name in enumerate(self.bank.names)
        }
        weights = {"history_length": length, "curves": curves}
        if self.ratings:
            weights["rating_kernels"] = dict(
                zip(ratings.FIXED, np.round(tuning.rating_weights, 4).tolist(), strict=True)
            )
        return {"weights": weights, "held_out": tuning.held_out, "tuning": tuning.account}

    def trend_keys(self, state: DatasetState) -> list[TrendKey]:
        return [(half_life, True) for half_life in self._trends.half_lives] if self._trends else []

    def is_quick(self, state: DatasetState) -> bool:
        has_vectors = self.content is None or self.content.model.has_vectors(state.catalog)
        return has_vectors and (self._trends is None or self._trends.is_ready(state))

    def scorer(self, query: Query, state: DatasetState) -> Scorer | None:
        if query.anchor is not None:
            return self._alternatives.scorer(query.anchor, state)
        if not len(query.evidence):
            return None
        history = self.bank.history(query, state)
        is_known = self._popularity is not None and self._popularity.knows_any(history.items)
        if is_known or (self.content and self.content.describes_any(history)):
            learned = BlendScorer(self.bank, self.ranker, history, self.content)
            if query.wants_repeats:
                return DueScorer(learned, self.fitted.part("rhythms"), query, state)
            stated = INTERESTS.scorer(query, state)
            return OnboardingScorer(learned, stated) if stated else learned
        return None

    def similar_items(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        return self._alternatives.similarities(item, state, whole)

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        sums = [sum(terms.amounts.sum() for terms in each) for each in self.explain_ratings(query, state, items)]
        predicted = padded(np.array(sums, np.float64), len(items), np.nan).clip(*state.policy.scale)
        return super().predict(query, state, items)[0], predicted

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        if self.ratings is None:
            return []
        vectors = self.content.model.item_vectors(state.catalog)[0] if self.content else None
        return self.ratings.explain(np.array(self.tuning.rating_weights), query.evidence, items, vectors)
