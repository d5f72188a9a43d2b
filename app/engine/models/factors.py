"""What models with explicit singular values share: score = Σₖ userₖ × σₖ × itemₖ."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, Sparse, padded, ratio
from app.engine.data.baseline import Baseline
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.settled import corrected, rows_of, settled
from app.engine.data.state import DatasetState
from app.engine.fitting import Fitted
from app.engine.models.base import Profile, scores_of
from app.engine.models.calibrated import Calibrated
from app.engine.models.plain_vectors import plain_vectors
from app.engine.reasons import Explanation, Terms, single
from app.engine.similarity.similarities import Similarities
from app.engine.similarity.vectors import Pairs

Center = Literal["none", "baseline", "neutral"]


def centered(evidence: Evidence, center: str, baseline: Baseline, items: int) -> Sparse:
    """Users × items: the ratings (`none`), their residuals from the baseline, or the evidence (`neutral`)."""
    matrix = evidence.matrix("evidence" if center == "neutral" else "ratings", items)
    return baseline.residuals(matrix) if center == "baseline" else matrix


class FactorModel(Calibrated):
    """`items` is items × factors, `sigma` has the singular values, and `described` marks the items with factors."""

    def __init__(self, params: Any, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.sigma, self.items, self.described = (fitted.arrays[name] for name in ("sigma", "items", "described"))
        self.names = [f"factor {k + 1}" for k in range(len(self.sigma))]
        self.baseline = Baseline.unpacked(fitted.arrays)
        self.center: str = fitted.metadata["center"]

    def folded_in(self, evidence: Evidence) -> Floats:
        """Users × factors, as (history · items) / σ. This is exact for orthonormal item factors."""
        histories = centered(evidence, self.center, self.baseline, len(self.items))
        # In the items' own precision, or the product would copy them all.
        factors: Floats = histories.astype(self.items.dtype, copy=False) @ self.items / self.sigma
        return factors

    def user_factors(self, query: Query) -> Floats | None:
        """The factors of the query's history, or None if they are all 0."""
        factors: Floats = self.folded_in(query.evidence)[0]
        return factors if np.abs(factors).max() > 1e-12 else None

    def everyones_factors(self, state: DatasetState) -> tuple[Floats, Mask]:
        """Users × factors from the histories as they are now, and a mask of the users that have factors."""
        factors = self.folded_in(state.evidence)
        return factors, np.abs(factors).max(axis=1) > 1e-12

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        if (factors := self.user_factors(query)) is None:
            return None
        scores = self.items @ (factors * self.sigma).astype(self.items.dtype)
        return np.where(self.described, scores.astype(np.float64, copy=False), np.nan)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        weights = self.user_profile(query, state).weights * self.sigma
        return [[Terms("factor", self.names, weights * self.items[item])] for item in items]

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        if self.center != "baseline":
            return super().predict(query, state, items)
        scores = scores_of(self.score_all(query, state), items)
        return scores, (self.baseline.estimate(query.evidence, items) + scores).clip(*state.policy.scale)

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        if self.center != "baseline":
            return super().explain_ratings(query, state, items)
        pairs = zip(self.baseline.estimate(query.evidence, items), self.explain(query, state, items), strict=True)
        return [[single("baseline", base), *terms] for base, terms in pairs]

    def user_profile(self, query: Query, state: DatasetState) -> Profile:
        factors = self.user_factors(query)
        return Profile(self.names, np.zeros(len(self.sigma)) if factors is None else factors)

    def item_profile(self, item: int, state: DatasetState) -> Profile:
        known = item < len(self.items) and self.described[item]
        return Profile(self.names, self.items[item] if known else np.zeros(len(self.sigma)))

    def similar_users(self, query: Query, state: DatasetState) -> Similarities:
        users = plain_vectors(state, "users", "ratings")
        shared = Pairs(query.evidence.matrix(state.matrix_kind("ratings"), users.width), users).overlap[0]
        directions, _, changed = settled(
            state, "directions", lambda: self._directions(self.everyones_factors(state)[0]), lambda d: d.nbytes, self
        )
        own, changed = self._directions(self.user_profile(query, state).weights), self.without_given_users(changed)
        fresh = self._directions(self.folded_in(Evidence.of(rows_of(state.histories, changed), state.policy)))
        return _similarities(corrected(directions @ own, len(users), changed, fresh @ own, np.nan), shared)

    def without_given_users(self, users: Ints) -> Ints:
        """Those of these users whose factors follow from their histories."""
        return users

    def similar_items(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        items = plain_vectors(state, "items", "ratings")
        shared = Pairs(items.row(item), items).overlap[0]
        return _similarities(self._item_directions @ self._directions(self.item_profile(item, state).weights), shared)

    def cosines(self, state: DatasetState, these: Ints, those: Ints) -> Floats:
        """These × those: the cosines of the items' factors, with 0 for a negative one or an unknown item."""
        a, b = (
            np.nan_to_num(self._item_directions[items.clip(max=len(self.items) - 1)])
            * (items < len(self.items))[:, None]
            for items in (these, those)
        )
        return np.asarray(a @ b.T).clip(min=0)

    @cached_property
    def _item_directions(self) -> Floats:
        return self._directions(self.items * self.described[:, None])

    def _directions(self, factors: Floats) -> Floats:
        """Factors × √σ at unit length, or NaN where they have none."""
        vectors = factors * np.sqrt(self.sigma)
        norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
        return ratio(vectors, np.where(norms > 1e-9, norms, 0))


def _similarities(cosines: Floats, overlap: Floats) -> Similarities:
    """The cosine of two directions can be high although they share no rating."""
    return Similarities("cosine", np.round(cosines, 12), padded(overlap, len(cosines)), needs_overlap=False)
