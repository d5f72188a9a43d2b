"""What is rising now: items that more people have come to lately than their own past would lead one to expect."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats
from app.engine.data.item_stats import TrendKey
from app.engine.data.leaders import Ranking
from app.engine.data.state import DatasetState
from app.engine.fitting import Params
from app.engine.models.base import RankingModel
from app.values import DAY

# "Lately" is the time in which this share of all rows comes, or so many rows if that is less.
RECENT_SHARE, ENOUGH_ROWS = 0.03, 10_000
# The past is this many times as long.
PAST = 8
# Added to the expected count, so that two people and an unknown item do not make a trend.
NOISE = 4
# An item is measured against this share of its expected count, so that steady bestsellers follow those that rise.
STEADY = 0.95


class RisingParams(Params):
    half_life_days: Annotated[float, Field(ge=0.001, le=1e5)] | None = None
    """What "lately" means. By default it follows how busy the dataset is."""


class Rising(RankingModel):
    """score = (recent − expected) / √expected, where counts are of people, decayed by time."""

    algorithm = "rising"
    Parameters = RisingParams
    params: RisingParams
    reason = ("popularity", "rising")
    lacking = "No eligible item is rising. A trend takes ratings or events that have a time."

    def _half_life(self, state: DatasetState) -> float:
        if self.params.half_life_days:
            return self.params.half_life_days * DAY
        clock, rows = state.item_stats.clock, max(state.item_stats.size, 1)
        days = float(np.ptp(clock(clock.days[[0, -1]] * DAY))) / DAY + 1 if len(clock.days) else 1
        # Under a day, a busy site's trends would be those of the hour of the day.
        wanted = min(days * RECENT_SHARE, max(days * ENOUGH_ROWS / rows, 1))
        # A power of two, since each half-life that is asked for is kept up to date from then on.
        return float(DAY * 2.0 ** round(math.log2(wanted)))

    def trend_keys(self, state: DatasetState) -> list[TrendKey]:
        return [(factor * self._half_life(state), True) for factor in (1, PAST)]

    def is_quick(self, state: DatasetState) -> bool:
        return all(state.has_trend(*key) for key in self.trend_keys(state))

    def ranking(self, state: DatasetState) -> Ranking:
        half_life = self._half_life(state)
        return state.lately((self.algorithm, half_life), lambda: Ranking(self._scores(state, half_life)))

    def _scores(self, state: DatasetState, half_life: float) -> Floats:
        size, recent, past = len(state.catalog), state.trend(half_life), state.trend(PAST * half_life)
        if not (recent.total and past.total):
            return np.full(size, np.nan)
        expected = past.sums(size).clip(min=0) * (recent.total / past.total)
        scores = np.round((recent.sums(size) - STEADY * expected) / np.sqrt(expected + NOISE), 8)
        return np.where(scores > 0, scores, np.nan)
