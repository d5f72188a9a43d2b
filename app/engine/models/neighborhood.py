"""What user-user and item-item share: neighbors vote on items, and the votes become a score or a rating."""

from abc import abstractmethod
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from app.engine.arrays import Floats, Ints, Mask, ratio, totals
from app.engine.data.baseline import Baseline
from app.engine.data.evidence import MatrixKind
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, Fitted, SampledParams, require_history
from app.engine.models.base import ExhaustiveModel, scores_of
from app.engine.reasons import Explanation, Kind, Terms, single
from app.engine.scoring import ExhaustiveScorer, Scorer
from app.engine.similarity.measures import MeasureName
from app.engine.similarity.nearest import NeighborWeighting

NeighborCount = Annotated[int, Field(ge=1, le=100_000)]
Shrinkage = Annotated[float, Field(ge=0, le=1e6)]
Damping = Shrinkage


class NeighborhoodParams(SampledParams):
    measure: MeasureName = "cosine"
    """How alike two users, or two items, are."""
    on: Annotated[MatrixKind, Field(json_schema_extra={"x-default-with": {"measure": "ratings"}})] = "evidence"
    """What the measure compares: `ratings` as they are (the default once you name a measure), or `evidence`."""
    min_overlap: Annotated[int, Field(ge=0, le=1_000_000)] = 1
    """The fewest co-rated entries that two neighbors may have."""
    shrinkage: Shrinkage = 0
    """s multiplies a similarity by overlap / (overlap + s)."""
    center: Literal["none", "mean", "baseline"] = "baseline"
    """What is taken from each rating before the weighted mean, and put back after it."""
    damping: Damping = 0.2
    """With `center: baseline`, this is added to Σ w, so that a few weak neighbors move a rating little."""
    clip: bool = True
    """Whether predicted ratings are held within the rating scale."""
    rank_by: Literal["rating", "affinity"] = "affinity"
    """The score: the predicted rating, or Σ w × evidence."""

    @model_validator(mode="before")
    @classmethod
    def _named_measures_compare_ratings(cls, given: Any) -> Any:
        return {"on": "ratings", **given} if isinstance(given, dict) and "measure" in given else given

    @property
    def weighting(self) -> NeighborWeighting:
        return NeighborWeighting(self.measure, self.min_overlap, self.shrinkage)


class Votes(NamedTuple):
    """Parallel arrays: neighbor `voter[k]`, of weight `weight[k]`, gives the value `value[k]` to `item[k]`."""

    voter: Ints
    item: Ints
    weight: Floats
    value: Floats

    def where(self, kept: Mask | Ints) -> "Votes":
        return Votes(self.voter[kept], self.item[kept], self.weight[kept], self.value[kept])


class Neighborhood(ExhaustiveModel):
    params: NeighborhoodParams
    voter_kind: ClassVar[Kind]

    def __init__(self, params: NeighborhoodParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.baseline = Baseline.unpacked(fitted.arrays)
        self.items = len(self.baseline.item_bias)
        self.signal: MatrixKind = fitted.metadata["signal"]
        if params.rank_by == "affinity":
            self.against_below = 0.0

    @staticmethod
    def require_data(params: NeighborhoodParams, state: DatasetState) -> None:
        require_history(state)
        if params.rank_by == "rating" and not state.has_ratings:
            raise CannotTrain('The dataset has events but no ratings. Use "rank_by": "affinity".')

    @abstractmethod
    def evidence_votes(self, query: Query, state: DatasetState) -> Votes:
        """Votes whose values are strengths of evidence."""

    @abstractmethod
    def rating_votes(self, query: Query, state: DatasetState, items: Ints) -> Votes:
        """Votes on these items, whose values are centered ratings."""

    @abstractmethod
    def means(self, query: Query, items: Ints) -> Floats:
        """For each item, the mean that `center: mean` takes from ratings and adds to the prediction."""

    def centers(self, query: Query, items: Ints) -> Floats:
        """For each item, the value from which ratings deviate: the baseline estimate, the mean or 0."""
        if self.params.center == "baseline":
            return self.baseline.estimate(query.evidence, items)
        return self.means(query, items) if self.params.center == "mean" else np.zeros(len(items))

    def scorer(self, query: Query, state: DatasetState) -> Scorer | None:
        if self.params.rank_by == "rating":
            return super().scorer(query, state)
        votes = self.evidence_votes(query, state)
        return ExhaustiveScorer(self._affinities(votes), partial(self._explained, votes), self.against_below)

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        if self.params.rank_by == "rating":
            return self._ratings(query, state, np.arange(self.items))
        return self._affinities(self.evidence_votes(query, state))

    def _affinities(self, votes: Votes) -> Floats:
        """Σ weight × value for every item, or NaN where that is 0."""
        scores = totals(votes.item, votes.weight * votes.value, self.items)
        return np.where(scores != 0, scores, np.nan)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        if self.params.rank_by == "rating":
            return self.explain_ratings(query, state, items)
        return self._explained(self.evidence_votes(query, state), items)

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        ratings = np.full(len(items), np.nan)
        ratings[items < self.items] = self._ratings(query, state, items[items < self.items])
        return ratings if self.params.rank_by == "rating" else scores_of(self.score_all(query, state), items), ratings

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        votes, explanations = self.rating_votes(query, state, items), []
        shares = self._shares(votes)
        for item, center in zip(items, self.centers(query, items), strict=True):
            on = shares.where(chosen := votes.item == item)
            details = {"similarity": votes.weight[chosen], "weight": on.weight, "deviation": on.value}
            explanations.append(
                [single("baseline", center), Terms(self.voter_kind, on.voter, on.weight * on.value, details)]
            )
        return explanations

    def _shares(self, votes: Votes) -> Votes:
        """The rating votes, with each weight divided by its item's Σ w."""
        damping = self.params.damping if self.params.center == "baseline" else 0
        sums = totals(votes.item, votes.weight, self.items) + damping
        return votes._replace(weight=ratio(votes.weight, sums[votes.item]))

    def _ratings(self, query: Query, state: DatasetState, items: Ints) -> Floats:
        """For each of `items`, its center plus the weighted mean of its votes, or NaN if it has none."""
        votes = self._shares(self.rating_votes(query, state, items))
        ratings = self.centers(query, items) + totals(votes.item, votes.weight * votes.value, self.items)[items]
        # Rounded, so that a mean of 5s ties with every other mean of 5s.
        ratings = np.where(totals(votes.item, None, self.items)[items] > 0, np.round(ratings, 12), np.nan)
        return ratings.clip(*state.policy.scale) if self.params.clip else ratings

    def _explained(self, votes: Votes, items: Ints) -> list[Explanation]:
        votes = votes.where(np.isin(votes.item, items))
        on_each = (votes.where(votes.item == item) for item in items)
        return [[Terms(self.voter_kind, on.voter, on.weight * on.value)] for on in on_each]
