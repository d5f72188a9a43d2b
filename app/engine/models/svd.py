"""A truncated singular value decomposition of the users × items matrix."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, looked_up, padded, ratio
from app.engine.baseline import Baseline
from app.engine.decomposition import best_rank, decompose
from app.engine.likeness import Likeness
from app.engine.models.base import CannotTrain, Fitted, Params, Profile, require_history, scores_of
from app.engine.models.calibrated import Calibrated
from app.engine.reasons import Explanation, Terms, single
from app.engine.subject import Subject
from app.engine.world import World

ITEM_SHRINKAGE = 10


class SvdParams(Params):
    factors: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The number of factors, or the matrix's rank if that is lower. By default it is chosen on held-out entries."""
    center: Literal["none", "baseline", "neutral"] = "neutral"
    """What is decomposed: the ratings, the ratings less their bias estimates, or the evidence of ratings and events."""

    textbook: ClassVar[dict[str, Any]] = {"factors": 15, "center": "none"}


class Svd(Calibrated):
    """score = Σₖ userₖ × σₖ × itemₖ, where the user's factors are (history · items) / σ."""

    algorithm = "svd"
    Parameters = SvdParams
    params: SvdParams

    def __init__(self, params: SvdParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.sigma, self.items, self.users = (fitted.arrays[name] for name in ("sigma", "items", "users"))
        self.described = fitted.arrays["described"]
        self.names = [f"factor {k + 1}" for k in range(len(self.sigma))]
        self.baseline = Baseline.unpacked(fitted.arrays)
        self.center: str = fitted.facts["center"]

    @classmethod
    def fit_scores(cls, params: SvdParams, world: World) -> Fitted:
        require_history(world)
        center = params.center if world.has_ratings else "neutral"
        matrix = world.matrix("evidence" if center == "neutral" else "ratings")
        if center == "baseline":
            matrix = world.baseline.residuals(matrix)
        if np.abs(matrix.data).max() < 1e-12:
            raise CannotTrain("Every entry of the matrix is 0, so it has no factors. Import or send varied ratings.")
        sigma, items = decompose(matrix, params.factors or best_rank(matrix, by_error=center == "baseline"))
        described = np.bincount(matrix.indices, minlength=len(items)) > 0
        arrays = {"sigma": sigma, "items": items, "users": matrix @ items / sigma, "described": described}
        return Fitted(arrays | world.baseline.packed(), {"center": center})

    @property
    def chosen(self) -> dict[str, Any]:
        return {"factors": len(self.sigma)}

    def user_factors(self, subject: Subject) -> Floats | None:
        history = subject.evidence.within(len(self.items))
        if self.center == "neutral":
            values = history.strength
        else:
            history = history.where(history.rated)
            values = history.rating
            if self.center == "baseline":
                values = values - self.baseline.estimate(history, history.item)
        factors: Floats = values @ self.items[history.item] / self.sigma
        return factors if np.abs(factors).max() > 1e-12 else None

    def score(self, subject: Subject, world: World) -> Floats | None:
        factors = self.user_factors(subject)
        return None if factors is None else np.where(self.described, self.items @ (factors * self.sigma), np.nan)

    def explain(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        weights = self.user_profile(subject, world).weights * self.sigma
        return [[Terms("factor", self.names, weights * self.items[item])] for item in items]

    def predict(self, subject: Subject, world: World, items: Ints) -> tuple[Floats, Floats]:
        if self.center != "baseline":
            return super().predict(subject, world, items)
        scores = scores_of(self.score(subject, world), items)
        return scores, (self.baseline.estimate(subject.evidence, items) + scores).clip(*world.policy.scale)

    def explain_ratings(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        if self.center != "baseline":
            return super().explain_ratings(subject, world, items)
        pairs = zip(self.baseline.estimate(subject.evidence, items), self.explain(subject, world, items), strict=True)
        return [[single("baseline", base), *terms] for base, terms in pairs]

    def user_profile(self, subject: Subject, world: World) -> Profile:
        factors = self.user_factors(subject)
        return Profile(self.names, np.zeros(len(self.sigma)) if factors is None else factors)

    def item_profile(self, item: int, world: World) -> Profile:
        known = item < len(self.items) and self.described[item]
        return Profile(self.names, self.items[item] if known else np.zeros(len(self.sigma)))

    def like_user(self, subject: Subject, world: World) -> Likeness:
        return self._likeness(self.user_profile(subject, world).weights, self._user_directions)

    def like_item(self, item: int, world: World, whole: bool) -> Likeness:
        likeness = self._likeness(self.item_profile(item, world).weights, self._item_directions)
        # The direction of an item that two people rated is mostly chance.
        audience = padded(world.tallies.audience, len(self.items))
        trust = audience / (audience + ITEM_SHRINKAGE)
        own = looked_up(trust, np.array([item]), 0)
        return Likeness("cosine", likeness.scores * np.sqrt(trust * own), likeness.overlap)

    @cached_property
    def _user_directions(self) -> Floats:
        return _unit(self.users * np.sqrt(self.sigma))

    @cached_property
    def _item_directions(self) -> Floats:
        return _unit(self.items * np.sqrt(self.sigma) * self.described[:, None])

    def _likeness(self, factors: Floats, directions: Floats) -> Likeness:
        """The cosine of folded factors. The overlap is the number of factors."""
        scores = np.round(directions @ _unit(factors * np.sqrt(self.sigma)), 12)
        return Likeness("cosine", scores, np.where(np.isnan(scores), 0.0, len(self.sigma)))


def _unit(vectors: Floats) -> Floats:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return ratio(vectors, np.where(norms > 1e-9, norms, 0))
