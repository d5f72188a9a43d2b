"""Popularity: the sum of everyone's evidence for an item."""

from typing import Annotated

from pydantic import Field

from app.engine.data.leaders import Ranking
from app.engine.data.state import DatasetState
from app.engine.fitting import Params
from app.engine.models.base import RankingModel
from app.values import DAY


class PopularParams(Params):
    half_life_days: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    """Trending: a row counts half as much for each such span that it is older than the newest."""


class Popular(RankingModel):
    """It reads the live item statistics, so there is nothing to train."""

    algorithm = "popular"
    Parameters = PopularParams
    reason = ("popularity", None)

    def is_quick(self, state: DatasetState) -> bool:
        return not (days := self.params.half_life_days) or state.has_trend(days * DAY, own_time=False)

    def ranking(self, state: DatasetState) -> Ranking:
        days = self.params.half_life_days
        return state.trending(days * DAY) if days else state.ranked_popularity
