"""A blend of several models, with weights that are learned on the dataset itself."""

import time
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, Sparse, padded, top
from app.engine.blending import ratings, tuning
from app.engine.blending.mixture import Mixture
from app.engine.blending.newcomers import with_fresh_items
from app.engine.blending.ratings import KernelRatings
from app.engine.blending.signals import LINKS_KEPT, EaseSignal, Recipe, Signals, fit_signals
from app.engine.blending.timely import Timely
from app.engine.blending.weights import Weights
from app.engine.evidence import Evidence
from app.engine.links import basket_matrix, content_links
from app.engine.models.audience import Audience
from app.engine.models.base import CannotTrain, FitContext, Fitted, Model, Params, require_history, scores_of
from app.engine.models.content import Content
from app.engine.models.profiles import ContentParams, ProfileModel
from app.engine.reasons import Explanation
from app.engine.splits import is_dated
from app.engine.subject import Subject
from app.engine.world import World
from app.values import DAY, UNDATED

CONTENT, AUDIENCE = ContentParams(), ContentParams(direction="users")
# In a larger catalog, only the items with the most users are linked by their content.
CONTENT_LINKED_ITEMS = 60_000
# Routine retraining tunes again once the number of rows has changed by this factor.
RETUNE_FACTOR = 1.25


class BlendParams(Params):
    time_budget_seconds: Annotated[float, Field(ge=0, le=86_400)] = 240
    """How long tuning may take, besides the final fit. With 0, the blend has fixed weights."""


class Blend(Model):
    algorithm = "blend"
    Parameters = BlendParams
    against_below = 0.0

    def __init__(self, params: BlendParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.tuning = fitted.facts["tuning"]
        self.recipe = Recipe(**self.tuning["recipe"])
        self.signals, fixed = Signals(self.recipe, fitted.part("signals")), Weights.fixed(self.recipe)
        self._usual, self._short = (Mixture(self.signals, fixed.shaped_like(flat)) for flat in self.tuning["weights"])
        self.content = Content(CONTENT, fitted.part("content")) if "content" in fitted.facts else None
        self.audience = Audience(AUDIENCE, fitted.part("audience")) if "audience" in fitted.facts else None
        self.ratings = KernelRatings(fitted.part("ratings"), self.recipe.dated) if "ratings" in fitted.facts else None

    @classmethod
    def fit(cls, params: BlendParams, world: World, context: FitContext) -> Fitted:
        require_history(world)
        fitted, vectors, similar = Fitted(), None, None
        with suppress(CannotTrain):
            fitted = fitted.including("audience", Audience.fit_scores(AUDIENCE, world, FitContext()))
        with suppress(CannotTrain):
            fitted = fitted.including("content", content := Content.fit_scores(CONTENT, world, FitContext()))
            vectors = Content(CONTENT, content).item_vectors(world.catalog)[0]
            items = top(world.tallies.audience, np.arange(len(world.catalog)), CONTENT_LINKED_ITEMS)
            similar = content_links(vectors, np.sort(items), LINKS_KEPT["content"])
        recipe = Recipe(
            dated=is_dated(world.evidence.time),
            content=similar is not None,
            rated=world.has_ratings,
            ordered=basket_matrix(world).nnz > 0,
        )
        tuned = _last_tuning(recipe, world, context) or _tune(params, recipe, world, vectors, similar, context)
        context.progress(0.75)
        recipe = Recipe(**tuned["recipe"])
        signals = fit_signals(recipe, world, EaseSignal(world).links(recipe.stiffness), similar)
        if world.has_ratings:
            fitted = fitted.including("ratings", ratings.fit_items(world, Signals(recipe, signals)))
        return Fitted(
            fitted.arrays,
            {**fitted.facts, "tuning": tuned, "timely": _turns_over_quickly(world), "provisional": tuned["postponed"]},
        ).including("signals", signals)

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
            | {"fast_turnover": self.fitted.facts["timely"] and self.content is not None},
        }

    def mixture(self, history: Evidence) -> Mixture:
        return self._short if len(history) <= tuning.SHORT_HISTORY else self._usual

    def _stand_in(self, subject: Subject) -> ProfileModel | Timely | None:
        """For a subject who likes nothing that the signals know: what they like that is newer, or else who they are."""
        liked = subject.evidence.item[subject.evidence.strength > 0]
        if len(liked) and self.content and self.fitted.facts["timely"]:
            return Timely(self.content, self._usual)
        if len(liked):
            return None if liked.min() < self.signals.size else self.content
        return self.audience if subject.attributes and not len(subject.evidence) else None

    def _scored(self, subject: Subject, world: World) -> tuple[Floats | None, dict[int, float]]:
        """The scores, and for each fresh item what its content score was multiplied by."""
        if stand_in := self._stand_in(subject):
            scores = stand_in.score(subject, world)
            return None if scores is None else np.where(scores != 0, scores, np.nan), {}
        if not len(history := subject.evidence.within(self.signals.size)):
            return None, {}
        scores = self.mixture(history).score(history, world)
        return with_fresh_items(scores, self.content, subject, world) if self.content else (scores, {})

    def score(self, subject: Subject, world: World) -> Floats | None:
        return self._scored(subject, world)[0]

    def explain(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        if stand_in := self._stand_in(subject):
            return stand_in.explain(subject, world, items)
        factors = self._scored(subject, world)[1]
        fresh = np.isin(items, list(factors))
        history = subject.evidence.within(self.signals.size)
        mixed = iter(self.mixture(history).explain(history, world, items[~fresh]))
        by_content = iter(self.content.explain(subject, world, items[fresh]) if self.content and fresh.any() else ())
        return [
            [terms.times(factors[item]) for terms in next(by_content)] if item in factors else next(mixed)
            for item in items.tolist()
        ]

    def predict(self, subject: Subject, world: World, items: Ints) -> tuple[Floats, Floats]:
        sums = [sum(terms.amounts.sum() for terms in each) for each in self.explain_ratings(subject, world, items)]
        predicted = padded(np.array(sums, np.float64), len(items), np.nan).clip(*world.policy.scale)
        return scores_of(self.score(subject, world), items), predicted

    def explain_ratings(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        if self.ratings is None:
            return []
        vectors = self.content.item_vectors(world.catalog)[0] if self.content else None
        return self.ratings.explain(np.array(self.tuning["kernels"]), subject.evidence, items, vectors)


def _turns_over_quickly(world: World) -> bool:
    """Whether items have been seen to come and go within days, many times over."""
    times, half_life = world.evidence.time[world.evidence.time != UNDATED], world.policy.half_life
    return half_life <= 2 * DAY and len(times) > 500 and float(np.ptp(np.quantile(times, [0.05, 0.95]))) > 4 * half_life


def _last_tuning(recipe: Recipe, world: World, context: FitContext) -> dict[str, Any] | None:
    last: dict[str, Any] | None = context.previous.facts.get("tuning") if context.previous and context.routine else None
    if last is None or last["postponed"] or Recipe(**last["recipe"] | {"stiffness": recipe.stiffness}) != recipe:
        return None
    if not 1 / RETUNE_FACTOR < world.tallies.rows.sum() / last["about"]["rows"] < RETUNE_FACTOR:
        return None
    return last | {"about": last["about"] | {"reused": True}}


def _tune(
    params: BlendParams,
    recipe: Recipe,
    world: World,
    vectors: Sparse | None,
    similar: Sparse | None,
    context: FitContext,
) -> dict[str, Any]:
    started = time.monotonic()
    deadline, split = started + params.time_budget_seconds, tuning.inner_split(world)
    cases, tuned, postponed = tuning.cases_of(split), None, False
    fixed_because = f"too few users to validate on: {len(cases)}, where it takes {tuning.MIN_LISTS}"
    if len(cases) >= tuning.MIN_LISTS and split.known.has_ratings == recipe.rated:
        postponed = context.hurried and params.time_budget_seconds > 0
        fixed_because = "tuning follows start-up" if postponed else "the time budget ran out"
        if time.monotonic() < deadline and not postponed:
            tuned = tuning.tune(recipe, split, cases, similar, deadline, lambda share: context.progress(0.6 * share))
    kernels: Floats = np.array(list(ratings.FIXED.values()))
    errors: dict[str, Any] = {}
    if tuned and recipe.rated and time.monotonic() < deadline:
        items = ratings.fit_items(split.known, tuned.signals)
        kernels, errors = KernelRatings(items, recipe.dated).tune(split, vectors, deadline)
    about = {
        "learned": tuned is not None,
        "reused": False,
        "rows": int(world.tallies.rows.sum()),
        "seconds": round(time.monotonic() - started, 1),
    }
    return {
        "recipe": asdict(tuned.recipe if tuned else recipe),
        "weights": [
            each.flat().tolist()
            for each in ((tuned.weights, tuned.short_weights) if tuned else [Weights.fixed(recipe)] * 2)
        ],
        "postponed": postponed,
        "kernels": kernels.tolist(),
        "held_out": tuned.held_out | errors if tuned else None,
        "about": about | ({} if tuned else {"fixed_because": fixed_because}),
    }
