"""A blend of many signals, with a ranker that is learned on the dataset itself."""

import time
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, padded
from app.engine.blend import ratings, tuning
from app.engine.blend.ratings import KernelRatings
from app.engine.blend.scorer import BlendScorer
from app.engine.blend.validation import Validation
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size, require_history
from app.engine.models.base import Model
from app.engine.models.profiles import ContentParams
from app.engine.models.reverse_content import ReverseContent
from app.engine.ranker.curves import Ranker
from app.engine.reasons import Explanation
from app.engine.scoring import Scorer
from app.engine.signals.bank import SignalBank, fit_signals
from app.engine.signals.base import TrainingData
from app.engine.signals.collaborative import EASE_ITEMS
from app.engine.signals.content import ContentMatch
from app.engine.signals.popularity import Popularity
from app.engine.signals.trends import Trends
from app.values import Side

BY_USER_ATTRIBUTES = ContentParams(direction="users")
# Routine retraining tunes again once the number of rows has changed by this factor.
RETUNE_FACTOR = 1.25


class BlendParams(Params):
    time_budget_seconds: Annotated[float, Field(ge=0, le=86_400)] = 240
    """How long tuning may take, besides the final fit. With 0, the blend has fixed weights."""

    def working_bytes(self, size: Size) -> float:
        weights = min(size.items * min(size.items * 7, 1000), 100 * size.rows + 60 * size.items)
        learning = min(tuning.MOST_CANDIDATES, size.users * 8 * min(size.items, 300)) * (280 if size.dated else 100)
        return 16 * min(size.items, EASE_ITEMS) ** 2 + 16 * weights + learning + (100 if size.dated else 60) * size.rows


class Blend(Model):
    algorithm = "blend"
    Parameters = BlendParams

    def __init__(self, params: BlendParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.tuning, self.bank = fitted.metadata["tuning"], SignalBank(fitted.part("signals"))
        self.ranker = _ranker(self.bank, fitted.part("ranker"))
        self.content, self._trends, self._popularity = (
            self.bank.find(ContentMatch),
            self.bank.find(Trends),
            self.bank.find(Popularity),
        )
        self.ratings = (
            KernelRatings(fitted.part("ratings"), bool(self._trends)) if "ratings" in fitted.metadata else None
        )
        self._by_users = (
            ReverseContent(BY_USER_ATTRIBUTES, fitted.part("users")) if "users" in fitted.metadata else None
        )
        self.fallbacks = [self._by_users] if self._by_users else []

    @classmethod
    def fit(cls, params: BlendParams, state: DatasetState, context: FitContext) -> Fitted:
        fitted, data = Fitted(), TrainingData(state)
        if ContentMatch.fit(data) is None:
            require_history(state)
        with suppress(CannotTrain):
            fitted = fitted.including("users", ReverseContent.fit_scores(BY_USER_ATTRIBUTES, state, FitContext()))
        about, ranker = _last_tuning(state, context) or _new_tuning(params.time_budget_seconds, data, context)
        context.progress(0.7)
        bank = SignalBank(fit_signals(data))
        if about["about"]["reused"] and about["features"] != bank.names:
            about, ranker = _new_tuning(params.time_budget_seconds, TrainingData(state), context)
        if state.has_ratings:
            fitted = fitted.including("ratings", ratings.fit_items(state, bank))
        metadata = {**fitted.metadata, "tuning": about | {"features": bank.names}, "provisional": about["postponed"]}
        return Fitted(fitted.arrays, metadata).including("signals", bank.fitted).including("ranker", ranker)

    @property
    def numbers_used(self) -> frozenset[tuple[Side, str]]:
        parts = (self.content and self.content.model, self._by_users)
        return frozenset(name for part in parts if part for name in part.numbers_used)

    @property
    def findings(self) -> dict[str, Any]:
        length = self.tuning["typical_history"]
        curves = {"new": self.ranker.curves(length, False), "repeat": self.ranker.curves(length, True)}
        weights: dict[str, Any] = {
            "history_length": length,
            "curves": {
                name: {"at": self.ranker.knots[k].astype(float).round(4).tolist()}
                | {
                    group: curves[group][k].astype(float).round(4).tolist()
                    for group in list(curves)[: 1 + bool(self.bank.repeats)]
                }
                for k, name in enumerate(self.bank.names)
            },
        }
        if self.ratings:
            weights["rating_kernels"] = {
                name: round(w, 4) for name, w in zip(ratings.FIXED, self.tuning["kernels"], strict=True)
            }
        return {"weights": weights, "held_out": self.tuning["held_out"], "tuning": self.tuning["about"]}

    def is_quick(self, state: DatasetState) -> bool:
        has_vectors = self.content is None or self.content.model.has_vectors(state.catalog)
        return has_vectors and (self._trends is None or self._trends.is_ready(state))

    def scorer(self, query: Query, state: DatasetState) -> Scorer | None:
        if not len(query.evidence):
            return None
        history = self.bank.history(query, state)
        is_known = self._popularity is not None and self._popularity.knows_any(history.items)
        if is_known or (self.content and self.content.describes_any(history)):
            return BlendScorer(self.bank, self.ranker, history, self.content)
        return None

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        sums = [sum(terms.amounts.sum() for terms in each) for each in self.explain_ratings(query, state, items)]
        predicted = padded(np.array(sums, np.float64), len(items), np.nan).clip(*state.policy.scale)
        return super().predict(query, state, items)[0], predicted

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        if self.ratings is None:
            return []
        vectors = self.content.model.item_vectors(state.catalog)[0] if self.content else None
        return self.ratings.explain(np.array(self.tuning["kernels"]), query.evidence, items, vectors)


def _ranker(bank: SignalBank, learned: Fitted) -> Ranker:
    """A feature that the tuning did not have keeps its prior."""
    slopes, names = Ranker(bank.features).slopes.copy(), learned.metadata["features"]
    for place, name in enumerate(bank.names):
        if name in names:
            slopes[:, :, place] = learned.arrays["slopes"][:, :, names.index(name)]
    return Ranker(bank.features, slopes)


def _last_tuning(state: DatasetState, context: FitContext) -> tuple[dict[str, Any], Fitted] | None:
    previous = context.previous if context.routine else None
    if previous is None or (last := previous.metadata.get("tuning")) is None or last["postponed"]:
        return None
    if not last["about"]["rows"] / RETUNE_FACTOR < state.item_stats.rows.sum() < last["about"]["rows"] * RETUNE_FACTOR:
        return None
    return last | {"about": last["about"] | {"reused": True}}, previous.part("ranker")


def _new_tuning(budget_seconds: float, data: TrainingData, context: FitContext) -> tuple[dict[str, Any], Fitted]:
    """What there is to say of the tuning, as plain JSON, and the ranker's slopes. It fills `data.earlier`."""
    state, started = data.state, time.monotonic()
    deadline, validation = started + budget_seconds, Validation.of(state)
    tuned, postponed, ranker, errors = None, False, Fitted(metadata={"features": []}), dict[str, Any]()
    kernels: Floats = np.array(list(ratings.FIXED.values()))
    users = len(validation.users_of())
    fixed_because = f"too few users to validate on: {users}, where it takes {tuning.MIN_USERS}"
    if users >= tuning.MIN_USERS:
        postponed = context.hurried and budget_seconds > 0
        fixed_because = "tuning follows start-up" if postponed else "the time budget ran out"
        if budget_seconds and not postponed:
            known = validation.split.known
            bank = SignalBank(fit_signals(TrainingData(known, memo=data.memo)))
            data.earlier = {signal.name: signal.fitted for signal in bank.signals}
            context.progress(0.3)
            tuned = tuning.tune(validation, bank, deadline, lambda share: context.progress(0.3 + 0.35 * share))
            if tuned:
                ranker = Fitted({"slopes": tuned.ranker.slopes}, {"features": bank.names})
            elif time.monotonic() < deadline:
                fixed_because = "too few of the held-out items could have been found"
            if tuned and known.has_ratings and time.monotonic() < deadline:
                content = bank.find(ContentMatch)
                vectors = content.model.item_vectors(state.catalog)[0] if content else None
                rater = KernelRatings(ratings.fit_items(known, bank), data.is_dated)
                kernels, errors = rater.tune(validation.split, vectors, deadline)
    lengths = np.diff(state.evidence.indptr)
    about = {
        "learned": bool(tuned),
        "reused": False,
        "rows": int(state.item_stats.rows.sum()),
        "seconds": round(time.monotonic() - started, 1),
    }
    return {
        "postponed": postponed,
        "kernels": kernels.tolist(),
        "typical_history": int(np.median(lengths[lengths > 0])) if lengths.any() else 1,
        "held_out": tuned.held_out | errors if tuned else None,
        "about": about | ({} if tuned else {"fixed_because": fixed_because}),
    }, ranker
