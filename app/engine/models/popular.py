"""Popularity: the sum of everyone's evidence for an item."""

from typing import Annotated

from pydantic import Field

from app.engine.arrays import Floats, Ints
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params
from app.engine.models.base import ExhaustiveModel
from app.engine.reasons import Explanation, single
from app.values import DAY


class PopularParams(Params):
    half_life_days: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    """Trending: a row counts half as much for each such span that it is older than the newest."""


class Popular(ExhaustiveModel):
    """It reads the live item statistics, so there is nothing to train."""

    algorithm = "popular"
    Parameters = PopularParams
    needs_training = False

    @classmethod
    def fit(cls, params: PopularParams, state: DatasetState, context: FitContext) -> Fitted:
        return Fitted()

    def is_quick(self, state: DatasetState) -> bool:
        return not (days := self.params.half_life_days) or state.has_trend(days * DAY, own_time=False)

    def score_all(self, query: Query, state: DatasetState) -> Floats:
        days = self.params.half_life_days
        return state.trending(days * DAY) if days else state.popularity

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        return [[single("popularity", score)] for score in self.score_all(query, state)[items]]
