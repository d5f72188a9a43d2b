"""Settles a blend's tuning: the last one, a new one, or fixed weights. The outcome is plain JSON."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np

from app.engine.arrays import Floats, Sparse
from app.engine.blend import ratings, tuning
from app.engine.blend.ratings import KernelRatings
from app.engine.blend.signals import Recipe
from app.engine.blend.weights import Weights
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext

# Routine retraining tunes again once the number of rows has changed by this factor.
RETUNE_FACTOR = 1.25


def last_tuning(recipe: Recipe, state: DatasetState, context: FitContext) -> dict[str, Any] | None:
    last: dict[str, Any] | None = (
        context.previous.metadata.get("tuning") if context.previous and context.routine else None
    )
    if last is None or last["postponed"] or Recipe(**last["recipe"] | {"stiffness": recipe.stiffness}) != recipe:
        return None
    if not 1 / RETUNE_FACTOR < state.item_stats.rows.sum() / last["about"]["rows"] < RETUNE_FACTOR:
        return None
    return last | {"about": last["about"] | {"reused": True}}


def new_tuning(
    budget_seconds: float,
    recipe: Recipe,
    state: DatasetState,
    vectors: Sparse | None,
    similar: Sparse | None,
    context: FitContext,
) -> dict[str, Any]:
    started = time.monotonic()
    deadline, split = started + budget_seconds, tuning.inner_split(state)
    cases, tuned, postponed = tuning.cases_of(split), None, False
    fixed_because = f"too few users to validate on: {len(cases)}, where it takes {tuning.MIN_LISTS}"
    if len(cases) >= tuning.MIN_LISTS and split.known.has_ratings == recipe.rated:
        postponed = context.hurried and budget_seconds > 0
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
        "rows": int(state.item_stats.rows.sum()),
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
