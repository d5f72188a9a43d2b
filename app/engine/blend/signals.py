"""What a blend is made of: links between items, factors, and facts about each item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import vstack

from app.engine.arrays import Floats, Sparse, packed, padded, ratio, row_ids, totals, unpacked, with_values
from app.engine.blend import forms
from app.engine.data.evidence import Evidence
from app.engine.data.outliers import usual_times
from app.engine.data.state import DatasetState
from app.engine.evaluation.splits import is_dated
from app.engine.fitting import FitContext, Fitted
from app.engine.models.als import Als, AlsParams
from app.engine.models.biased_mf import BiasedMf, BiasedMfParams
from app.engine.models.ease import usual_regularization
from app.engine.solvers.item_weights import basket_matrix, cosine_weights, sequence_weights
from app.engine.solvers.regression import NormalisedEase
from app.engine.solvers.weight_matrix import WeightMatrix
from app.values import DAY

EASE_ITEMS = 5000
LINKS_KEPT = {"ease": 400, "cosine": 150, "follows": 300, "precedes": 150, "adjacent": 120, "orders": 60, "content": 60}
FACTS = ("popularity", "approval", "heavy-users", "late-in-histories", "no-history", "trend", "expected-rating")
# Each fact's weight has a part for everyone, one by the length of the history, and one by how mainstream it is.
CONTEXTS = ("", "× history length", "× mainstream taste")
DAMPING, MOST_DEVIATIONS = 5, 2


@dataclass(frozen=True)
class Recipe:
    """Which signals the data allows, and their settings."""

    dated: bool
    content: bool
    rated: bool
    ordered: bool
    # A factor on EASE's usual regularization.
    stiffness: float = 1

    @property
    def item_weights(self) -> list[str]:
        return [
            "ease",
            "cosine",
            *(["follows", "precedes", "adjacent"] * self.dated),
            *(["orders"] * self.ordered),
            *(["content"] * self.content),
        ]

    @property
    def signals(self) -> list[str]:
        return [*self.item_weights, "als"]

    @property
    def forms(self) -> tuple[str, ...]:
        return forms.NAMES if self.dated else forms.TIMELESS


def liked_matrix(state: DatasetState) -> Sparse:
    """Between ½, for an item that was barely liked, and 1."""
    liked = state.evidence.where(state.evidence.strength > 0).matrix("evidence", len(state.catalog))
    return with_values(liked, (1 + liked.data.clip(max=1)) / 2)


class EaseSignal:
    def __init__(self, state: DatasetState) -> None:
        matrix = liked_matrix(state)
        self._ease, self._usual = NormalisedEase(matrix, EASE_ITEMS), usual_regularization(matrix)

    def item_weights(self, stiffness: float) -> Sparse:
        return self._ease.item_weights(stiffness * self._usual, 0.5, LINKS_KEPT["ease"])


def _at_unit_scale(item_weights: Sparse, user_counts: Floats) -> Sparse:
    """The typical item's strongest link becomes 1, so that weights carry over as the data grows."""
    strongest = item_weights.max(axis=1).toarray().ravel()
    weights = (user_counts + 1e-3) * (strongest > 0)
    return with_values(
        item_weights, (item_weights.data / float(ratio(strongest @ weights, weights.sum(), 1))).astype(np.float32)
    )


def _lateness(state: DatasetState) -> Floats:
    """How near the ends of histories an item tends to be.

    Every row counts, and rows of one moment share a place. Or the postage, which ends each invoice, would seem new.
    """
    sums, counts = np.zeros((2, len(state.catalog)))
    for rows in state.histories.parts():
        user = row_ids(rows.indptr)
        starts = np.flatnonzero((np.diff(user, prepend=-1) != 0) | (rows.time != np.roll(rows.time, 1)))
        sizes = np.diff(starts, append=len(user))
        later = np.repeat(rows.indptr[1:][user[starts]] - starts - (sizes + 1) / 2, sizes)
        sums += totals(rows.item, np.exp2(-later / 10), len(sums))
        counts += totals(rows.item, None, len(sums))
    lateness = (sums - counts * sums.sum() / counts.sum()) / (counts + DAMPING)
    # The few that stand far out would lead every short history's list.
    return np.asarray(lateness.clip(max=MOST_DEVIATIONS * lateness[counts > 0].std()))


def fit_signals(
    recipe: Recipe, state: DatasetState, ease: Sparse, content: Sparse | None, tuned_at: Fitted | None = None
) -> Fitted:
    """`tuned_at` holds earlier signals, if their weights are to be used again."""
    evidence, size, user_counts = state.evidence, len(state.catalog), state.item_stats.user_counts
    item_weights = {
        "ease": ease,
        "cosine": cosine_weights(liked_matrix(state), LINKS_KEPT["cosine"]),
        "content": content,
    }
    if recipe.dated:
        item_weights["follows"] = sequence_weights(evidence, size, 80, 20, (1, 0), LINKS_KEPT["follows"])
        item_weights["precedes"] = sequence_weights(evidence, size, 40, 12, (0, 1), LINKS_KEPT["precedes"])
        item_weights["adjacent"] = sequence_weights(evidence, size, 6, 2, (1, 0.5), LINKS_KEPT["adjacent"])
    if recipe.ordered:
        item_weights["orders"] = cosine_weights(basket_matrix(state), LINKS_KEPT["orders"])
    arrays = packed(
        "links",
        vstack([_at_unit_scale(item_weights.pop(name), user_counts) for name in recipe.item_weights], format="csr"),
    )

    user, lengths = row_ids(evidence.indptr), np.diff(evidence.indptr)

    def mean_by_item(values: Floats) -> Floats:
        return totals(evidence.item, values - values.mean(), size) / (user_counts + DAMPING)

    popularity = np.log1p(user_counts)
    facts = [
        popularity,
        mean_by_item(evidence.strength.clip(-1, 1)),
        mean_by_item(np.log(lengths[user])),
        _lateness(state) if recipe.dated else np.zeros(size),
        user_counts == 0,
    ]
    contexts = np.array(
        [
            np.log(lengths[lengths > 0]),
            (totals(user, popularity[evidence.item], len(lengths))[lengths > 0] / lengths[lengths > 0]),
        ]
    )
    times = evidence.time[usual_times(evidence.time)]
    span = float(np.ptp(np.quantile(times, [0.01, 0.99]))) if is_dated(evidence.time) else 0
    arrays |= {"facts": np.array(facts, np.float32), "typical": contexts.mean(axis=1)}
    half_life = float(np.clip(span / 10, DAY / 24, 180 * DAY))
    if tuned_at:
        arrays["tuned_trend"] = padded(tuned_at.arrays["tuned_trend"], size)
    else:
        arrays["tuned_trend"] = state.trending(half_life).clip(min=0) if recipe.dated else np.zeros(size)
    fitted = Fitted(arrays, {"trend_half_life": half_life})
    if recipe.rated:
        fitted = fitted.including("rater", BiasedMf.fit(BiasedMfParams(), state, FitContext()))
    return fitted.including("als", Als.fit_scores(AlsParams(), state, FitContext()))


class Signals:
    def __init__(self, recipe: Recipe, fitted: Fitted) -> None:
        self.recipe, self.fitted = recipe, fitted
        self.als = Als(AlsParams(), fitted.part("als"))
        self.rater = BiasedMf(BiasedMfParams(), fitted.part("rater")) if recipe.rated else None
        self.size = len(self.als.items)
        self.stacked = unpacked("links", fitted.arrays)
        self.item_weights = [
            WeightMatrix(self.stacked, first_row=k * self.size) for k in range(len(recipe.item_weights))
        ]
        self._latest: tuple[Floats, Floats] | None = None

    def facts(self, state: DatasetState) -> Floats:
        """`FACTS` × items, but for the last, which is personal. The trend is live."""
        trend = state.trending(self.fitted.metadata["trend_half_life"]) if self.recipe.dated else self._zeros
        latest = self._latest
        if latest is None or latest[0] is not trend:
            # After a lull, as between an export and the first live event, the trend has decayed to nothing, while the
            # weights that balance it stay. What it lacks of its size at tuning is made up from how it was then.
            live, tuned = padded(trend, self.size).clip(min=0), self.fitted.arrays["tuned_trend"]
            live = np.log1p(live + max(1 - live.sum() / max(tuned.sum(), 1e-9), 0) * tuned)
            latest = self._latest = (trend, np.vstack([self.fitted.arrays["facts"], live], dtype=np.float32))
        return latest[1]

    def expected_ratings(self, history: Evidence) -> Floats:
        """In standard deviations from the mean rating."""
        if self.rater is None:
            return self._zeros
        user = self.rater.user_factors(history)
        return (
            self.rater.item_bias if user is None else self.rater.item_bias + self.rater.items @ user.astype(np.float32)
        )

    @cached_property
    def _zeros(self) -> Floats:
        return np.zeros(self.size, np.float32)

    def context(self, history: Evidence) -> Floats:
        """See `CONTEXTS`."""
        length, mainstream = self.fitted.arrays["typical"].tolist()
        popularity = float(self.fitted.arrays["facts"][0][history.item].sum()) / len(history)
        return np.array(
            [1, min(max(np.log(len(history)) - length, -3), 3), min(max(popularity - mainstream, -1.5), 1.5)],
            np.float32,
        )
