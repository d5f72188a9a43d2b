"""A blend's predicted ratings: each item's bias, plus a kernel regression on this one user's ratings.

rating(i) = μ + bᵢ + Σⱼ k(i, j)·αⱼ, with (K + I)·α = r − μ − b. The kernel k is a weighted sum of ways in which two
ratings can be alike, and its weights are learned on held-out ratings.
"""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.arrays import Floats, Ints, Sparse, looked_up, ratio, row_ids, totals
from app.engine.blend.descent import minimised
from app.engine.data.evidence import Evidence
from app.engine.data.state import DatasetState
from app.engine.evaluation.accuracy import estimate_of_ratio, root
from app.engine.evaluation.splits import Split
from app.engine.fitting import Fitted
from app.engine.reasons import Explanation, Terms, single
from app.engine.signals.factors import ExpectedRating, ImplicitFactors
from app.values import DAY

FIXED = {
    "user-bias": 0.2,
    "rating-factors": 0.05,
    "audience": 0.1,
    "close-audience": 0.15,
    "content": 0.1,
    "close-content": 0.2,
    "item-bias": 0.05,
    "popularity": 0.005,
    "recent-steps": 0.05,
    "recent-days": 0.03,
}
# A prediction uses the latest of a user's ratings, and tuning fewer still, as the cost grows with their cube.
SERVED_RATINGS, TUNED_RATINGS, TUNED_TARGETS, TUNED_USERS = 600, 120, 30, 600
ENOUGH_TARGETS = 500
BIAS_DAMPING = 5


def fit_items(state: DatasetState, signals: Fitted) -> Fitted:
    factors, audience_factors = signals.part(ExpectedRating.name), signals.part(ImplicitFactors.name).arrays["items"]
    ratings, mean, spread = state.matrix("ratings"), factors.metadata["mean"], factors.metadata["spread"]
    user, item, size = row_ids(ratings.indptr), ratings.indices, ratings.shape[1]
    values, counts = (ratings.data - mean) / spread, totals(item, None, size)
    popularity = np.log1p(counts) - np.log1p(counts)[item].mean()
    # An item with few ratings is taken to be as good as others that are as well known.
    bias, design = np.zeros(size), np.column_stack([np.ones(size), popularity])
    for _ in range(4):
        user_bias = totals(user, values - bias[item], ratings.shape[0]) / (np.diff(ratings.indptr) + BIAS_DAMPING)
        sums, trust = totals(item, values - user_bias[user], size), counts / (counts + BIAS_DAMPING)
        line = np.linalg.solve(
            (design.T * trust) @ design + BIAS_DAMPING * np.eye(2), (trust * ratio(sums, counts, 0)) @ design
        )
        bias = (sums + BIAS_DAMPING * design @ line) / (counts + BIAS_DAMPING)
    directions = ratio(audience_factors, np.linalg.norm(audience_factors, axis=1, keepdims=True), 0).astype(np.float32)
    arrays = {
        "factors": factors.arrays["items"][:, :-1],
        "audience": directions,
        "bias": bias,
        "popularity": popularity,
    }
    return Fitted(arrays, {"mean": mean, "spread": spread})


def _latest(evidence: Evidence, count: int) -> Evidence:
    rated = evidence.rated
    return evidence.where(rated & (np.cumsum(rated[::-1])[::-1] <= count))


class KernelRatings:
    def __init__(self, fitted: Fitted, dated: bool) -> None:
        self._arrays, self._dated = fitted.arrays, dated
        self._mean, self._spread = float(fitted.metadata["mean"]), float(fitted.metadata["spread"])

    def _rows(self, name: str, items: Ints) -> Floats:
        """Zeros for an item that is new since training."""
        table = self._arrays[name].reshape(len(self._arrays[name]), -1)
        return np.asarray(table[items.clip(max=len(table) - 1)] * (items < len(table))[:, None], np.float32)

    def _expected(self, items: Ints) -> Floats:
        return self._mean + self._spread * looked_up(self._arrays["bias"], items, 0)

    def _kernels(self, history: Evidence, items: Ints, content: Sparse | None) -> Floats:
        """Kernels, in the order of `FIXED`, × (the history, then the items) × the history."""
        both, count = np.concatenate([history.item, items]), len(history)
        table = np.zeros((len(FIXED), len(both), count), np.float32)
        table[0] = 1
        for place, name in ((1, "factors"), (2, "audience"), (6, "bias"), (7, "popularity")):
            rows = self._rows(name, both)
            table[place] = rows @ rows[:count].T
        if content is not None:
            table[4] = (content[both] @ content[history.item].T).toarray()
        table[3], table[5] = table[2] * table[2] * table[2], table[4] * table[4] * table[4]
        if self._dated:
            # A user's mood and standards drift. What is predicted comes a few steps after the last rating.
            steps = np.concatenate([np.arange(count), np.full(len(items), count + 5)])
            days = np.concatenate([history.time, np.full(len(items), history.time[-1])]) / DAY
            table[8], table[9] = (np.exp2(-np.abs(at[:, None] - at[:count]) / 15) for at in (steps, days))
        return table

    def _amounts(
        self, weights: Floats, history: Evidence, items: Ints, content: Sparse | None
    ) -> tuple[Floats, Floats]:
        """The user's bias, and items × history."""
        count = len(history)
        kernel = np.tensordot(weights.astype(np.float32), self._kernels(history, items, content), 1).astype(np.float64)
        alpha = np.linalg.solve(kernel[:count] + np.eye(count), history.rating - self._expected(history.item))
        return weights[0] * alpha.sum(), (kernel[count:] - weights[0]) * alpha

    def explain(self, weights: Floats, evidence: Evidence, items: Ints, content: Sparse | None) -> list[Explanation]:
        """Empty for a user with no ratings."""
        history = _latest(evidence, SERVED_RATINGS)
        explanations: list[Explanation] = []
        for start in range(0, len(items) if len(history) else 0, 1000):
            part = items[start : start + 1000]
            bias, amounts = self._amounts(weights, history, part, content)
            pairs = zip(self._expected(part) + bias, amounts, strict=True)
            explanations += [[single("baseline", base), Terms("item", history.item, row)] for base, row in pairs]
        return explanations

    def tune(self, split: Split, content: Sparse | None, deadline: float) -> tuple[Floats, dict[str, Any]]:
        """The weights of the kernels, and held-out errors from users who had no part in choosing them."""
        cases, baseline_errors = [], []
        raters = np.unique(row_ids(split.evidence.indptr)[split.evidence.rated])
        for user in np.random.default_rng(0).permutation(raters)[:TUNED_USERS].tolist():
            known, held = split.known.query(user).evidence, split.evidence.of_users(user, user + 1)
            history, held = (
                _latest(known, TUNED_RATINGS),
                held.where(held.rated & (np.cumsum(held.rated) <= TUNED_TARGETS)),
            )
            if len(history):
                residuals = (part.rating - self._expected(part.item) for part in (history, held))
                cases.append((self._kernels(history, held.item, content), *residuals))
                baseline_errors.append(np.square(held.rating - split.known.baseline.estimate(known, held.item)).sum())
        fixed, counts = np.array(list(FIXED.values())), np.array([len(case[2]) for case in cases])
        if counts.sum() < ENOUGH_TARGETS or len(cases) < 20:
            return fixed, {}
        weights = _learn([case for k, case in enumerate(cases) if k % 4], fixed, self._spread, deadline)
        errors = {"blend": [_error(weights, *case)[0] for case in cases[::4]], "baseline": baseline_errors[::4]}
        return weights, {
            "rmse": {name: root(estimate_of_ratio(np.array(sums), counts[::4])) for name, sums in errors.items()}
        }


def _error(weights: Floats, kernels: Floats, residuals: Floats, targets: Floats) -> tuple[float, Floats]:
    """The sum of one user's squared errors, and its gradient."""
    from scipy.linalg import lapack

    count = len(residuals)
    kernel = (weights.astype(np.float32) @ kernels.reshape(len(kernels), -1)).reshape(-1, count).astype(np.float64)
    factor, alpha, _ = lapack.dposv(kernel[:count] + np.eye(count), residuals)
    errors = kernel[count:] @ alpha - targets
    back = lapack.dpotrs(factor, errors @ kernel[count:])[0]
    return float(errors @ errors), 2 * (kernels @ alpha.astype(np.float32)) @ np.concatenate([-back, errors])


def _learn(cases: list[Any], start: Floats, spread: float, deadline: float) -> Floats:
    center, count = np.log(start), sum(len(case[2]) for case in cases)

    def loss(point: Floats) -> tuple[float, Floats]:
        values, gradients = zip(*(_error(np.exp(point), *case) for case in cases), strict=True)
        # In hundredths of the variance, with a slight pull towards the fixed weights.
        scale, pull = 100 / (count * spread**2), 100 / count
        value = scale * sum(values) + pull * np.square(point - center).sum()
        return value, scale * np.sum(gradients, axis=0) * np.exp(point) + 2 * pull * (point - center)

    with threadpool_limits(1):
        return np.exp(minimised(loss, center, [(at - 5, at + 3) for at in center], 12, deadline))
