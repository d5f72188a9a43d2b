"""A blend of several models, with weights that are learned on the dataset itself."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, padded, top
from app.engine.blend import ratings, tuning
from app.engine.blend.mixture import Mixture
from app.engine.blend.newcomers import with_fresh_items
from app.engine.blend.ratings import KernelRatings
from app.engine.blend.settling import last_tuning, new_tuning
from app.engine.blend.signals import EASE_ITEMS, LINKS_KEPT, EaseSignal, Recipe, Signals, fit_signals
from app.engine.blend.timely import Timely
from app.engine.blend.weights import Weights
from app.engine.data.evidence import Evidence
from app.engine.data.outliers import usual_times
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.evaluation.splits import is_dated
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size, require_history
from app.engine.models.base import ExhaustiveModel, scores_of
from app.engine.models.content import Content
from app.engine.models.profiles import ContentParams, ProfileModel
from app.engine.models.reverse_content import ReverseContent
from app.engine.reasons import Explanation
from app.engine.solvers.item_weights import basket_matrix, content_weights
from app.values import DAY, Side

CONTENT, AUDIENCE = ContentParams(), ContentParams(direction="users")
# In a larger catalog, only the items with the most users are linked by their content.
CONTENT_LINKED_ITEMS = 60_000


class BlendParams(Params):
    time_budget_seconds: Annotated[float, Field(ge=0, le=86_400)] = 240
    """How long tuning may take, besides the final fit. With 0, the blend has fixed weights."""

    def working_bytes(self, size: Size) -> float:
        names = Recipe(size.dated, content=True, rated=True, ordered=size.dated).item_weights
        item_weights = size.items * min(size.items * len(names), sum(LINKS_KEPT[name] for name in names))
        learning = min(size.users, tuning.MAX_LISTS) * tuning.CANDIDATES * (500 if size.dated else 150)
        return (
            16 * min(size.items, EASE_ITEMS) ** 2
            + 16 * item_weights
            + learning
            + (60 if size.dated else 20) * size.rows
        )


class Blend(ExhaustiveModel):
    algorithm = "blend"
    Parameters = BlendParams
    against_below = 0.0

    def __init__(self, params: BlendParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.tuning = fitted.metadata["tuning"]
        self.recipe = Recipe(**self.tuning["recipe"])
        self.signals, fixed = Signals(self.recipe, fitted.part("signals")), Weights.fixed(self.recipe)
        self._usual, self._short = (Mixture(self.signals, fixed.shaped_like(flat)) for flat in self.tuning["weights"])
        self.content = Content(CONTENT, fitted.part("content")) if "content" in fitted.metadata else None
        self.audience = ReverseContent(AUDIENCE, fitted.part("audience")) if "audience" in fitted.metadata else None
        self.ratings = (
            KernelRatings(fitted.part("ratings"), self.recipe.dated) if "ratings" in fitted.metadata else None
        )

    @classmethod
    def fit(cls, params: BlendParams, state: DatasetState, context: FitContext) -> Fitted:
        require_history(state)
        fitted, vectors, similar = Fitted(), None, None
        with suppress(CannotTrain):
            fitted = fitted.including("audience", ReverseContent.fit_scores(AUDIENCE, state, FitContext()))
        with suppress(CannotTrain):
            fitted = fitted.including("content", content := Content.fit_scores(CONTENT, state, FitContext()))
            vectors = Content(CONTENT, content).item_vectors(state.catalog)[0]
            items = top(state.item_stats.user_counts, np.arange(len(state.catalog)), CONTENT_LINKED_ITEMS)
            similar = content_weights(vectors, np.sort(items), LINKS_KEPT["content"])
        recipe = Recipe(
            dated=is_dated(state.evidence.time),
            content=similar is not None,
            rated=state.has_ratings,
            ordered=basket_matrix(state).nnz > 0,
        )
        tuned = last_tuning(recipe, state, context) or new_tuning(
            params.time_budget_seconds, recipe, state, vectors, similar, context
        )
        context.progress(0.75)
        recipe = Recipe(**tuned["recipe"])
        tuned_at = context.previous.part("signals") if context.previous and tuned["about"]["reused"] else None
        signals = fit_signals(recipe, state, EaseSignal(state).item_weights(recipe.stiffness), similar, tuned_at)
        if state.has_ratings:
            fitted = fitted.including("ratings", ratings.fit_items(state, Signals(recipe, signals)))
        return Fitted(
            fitted.arrays,
            {
                **fitted.metadata,
                "tuning": tuned,
                "timely": _turns_over_quickly(state),
                "provisional": tuned["postponed"],
            },
        ).including("signals", signals)

    @property
    def numbers_used(self) -> frozenset[tuple[Side, str]]:
        return frozenset(name for part in (self.content, self.audience) if part for name in part.numbers_used)

    @property
    def findings(self) -> dict[str, Any]:
        weights = self._usual.weights.named(self.recipe)
        weights["short_histories"] = self._short.weights.named(self.recipe)
        if self.ratings:
            weights["rating_kernels"] = {
                name: round(w, 4) for name, w in zip(ratings.FIXED, self.tuning["kernels"], strict=True)
            }
        return {
            "weights": weights,
            "held_out": self.tuning["held_out"],
            "tuning": self.tuning["about"]
            | {"fast_turnover": self.fitted.metadata["timely"] and self.content is not None},
        }

    def mixture(self, history: Evidence) -> Mixture:
        return self._short if len(history) <= tuning.SHORT_HISTORY else self._usual

    def _stand_in(self, query: Query) -> ProfileModel | Timely | None:
        """For a subject who likes nothing that the signals know: what they like that is newer, or else who they are."""
        if self.content is None and self.audience is None:
            return None
        liked = query.evidence.item[query.evidence.strength > 0]
        if len(liked) and self.content and self.fitted.metadata["timely"]:
            return Timely(self.content, self._usual)
        if len(liked):
            return None if liked.item(liked.argmin()) < self.signals.size else self.content
        return self.audience if query.attributes and not len(query.evidence) else None

    def _scored(self, query: Query, state: DatasetState) -> tuple[Floats | None, dict[int, float]]:
        """The scores, and for each fresh item what its content score was multiplied by."""
        if stand_in := self._stand_in(query):
            scores = stand_in.score_all(query, state)
            return None if scores is None else np.where(scores != 0, scores, np.nan), {}
        if not len(history := query.evidence.within(self.signals.size)):
            return None, {}
        scores = self.mixture(history).score(history, state)
        return with_fresh_items(scores, self.content, query, state) if self.content else (scores, {})

    def _through_newer_items(
        self, query: Query, state: DatasetState, scores: Floats
    ) -> tuple[Query, Floats, float] | None:
        """Items that the signals do not know yet speak through their content, by their share of the history.

        Returns just those items as a subject, its content scores, and their weight.
        """
        evidence = query.evidence
        if self.content is None or evidence.within(self.signals.size) is evidence or self._stand_in(query):
            return None
        newer = evidence.item >= self.signals.size
        part, sizes = (
            Query.of(query.events.where(query.events.item >= self.signals.size), query.policy),
            np.abs(evidence.strength),
        )
        if (matches := self.content.score_all(part, state)) is None:
            return None
        return (
            part,
            np.nan_to_num(matches),
            float(2 * sizes[newer].sum() / sizes.sum() * np.nanmax(np.append(scores, 1))),
        )

    def is_quick(self, state: DatasetState) -> bool:
        return True

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        scores = self._scored(query, state)[0]
        if scores is None or (newer := self._through_newer_items(query, state, scores)) is None:
            return scores
        _, matches, weight = newer
        scores = padded(scores, len(matches), np.nan)
        return np.where(matches != 0, np.nan_to_num(scores) + weight * matches, scores)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        if stand_in := self._stand_in(query):
            return stand_in.explain(query, state, items)
        scores, factors = self._scored(query, state)
        assert scores is not None
        explained: dict[int, Explanation] = {item: [] for item in items.tolist()}

        def add(chosen: Ints, parts: list[Explanation], weights: Iterable[float]) -> None:
            for item, explanation, weight in zip(chosen.tolist(), parts, weights, strict=False):
                explained[item] += [terms.times(weight) for terms in explanation]

        history, fresh = query.evidence.within(self.signals.size), np.isin(items, list(factors))
        mixed = items[~fresh & ~np.isnan(scores_of(scores, items))]
        add(mixed, self.mixture(history).explain(history, state, mixed), repeat(1.0))
        if self.content and fresh.any():
            add(
                items[fresh],
                self.content.explain(query, state, items[fresh]),
                map(factors.__getitem__, items[fresh].tolist()),
            )
        if self.content and (newer := self._through_newer_items(query, state, scores)):
            add(items, self.content.explain(newer[0], state, items), repeat(newer[2]))
        return list(explained.values())

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        sums = [sum(terms.amounts.sum() for terms in each) for each in self.explain_ratings(query, state, items)]
        predicted = padded(np.array(sums, np.float64), len(items), np.nan).clip(*state.policy.scale)
        return scores_of(self.score_all(query, state), items), predicted

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        if self.ratings is None:
            return []
        vectors = self.content.item_vectors(state.catalog)[0] if self.content else None
        return self.ratings.explain(np.array(self.tuning["kernels"]), query.evidence, items, vectors)


def _turns_over_quickly(state: DatasetState) -> bool:
    """Whether items have been seen to come and go within days, many times over."""
    times, half_life = state.evidence.time[usual_times(state.evidence.time)], state.policy.half_life
    return half_life <= 2 * DAY and len(times) > 500 and float(np.ptp(np.quantile(times, [0.05, 0.95]))) > 4 * half_life
