"""What is rising now: items that more people have come to lately than their own past would lead one to expect."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params
from app.engine.models.base import ExhaustiveModel
from app.engine.reasons import Explanation, single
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


class Rising(ExhaustiveModel):
    """score = (recent − expected) / √expected, where counts are of people, decayed by time."""

    algorithm = "rising"
    Parameters = RisingParams
    params: RisingParams
    needs_training = False
    lacking = "No eligible item is rising. A trend takes ratings or events that have a time."

    @classmethod
    def fit(cls, params: RisingParams, state: DatasetState, context: FitContext) -> Fitted:
        return Fitted()

    def _half_life(self, state: DatasetState) -> float:
        if self.params.half_life_days:
            return self.params.half_life_days * DAY
        clock, rows = state.item_stats.clock, max(float(state.item_stats.rows.sum()), 1)
        days = float(np.ptp(clock(clock.days[[0, -1]] * DAY))) / DAY + 1 if len(clock.days) else 1
        # Under a day, a busy site's trends would be those of the hour of the day.
        wanted = min(days * RECENT_SHARE, max(days * ENOUGH_ROWS / rows, 1))
        # A power of two, since each half-life that is asked for is kept up to date from then on.
        return float(DAY * 2.0 ** round(math.log2(wanted)))

    def is_quick(self, state: DatasetState) -> bool:
        return state.has_trend(half_life := self._half_life(state)) and state.has_trend(PAST * half_life)

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        recent, past = state.trend(half_life := self._half_life(state)), state.trend(PAST * half_life)
        if not (recent.total and past.total):
            return None
        expected = past.dated.clip(min=0) * (recent.total / past.total)
        scores = np.round((recent.dated - STEADY * expected) / np.sqrt(expected + NOISE), 8)
        return np.where(scores > 0, scores, np.nan)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        scores = self.score_all(query, state)
        assert scores is not None
        return [[single("popularity", score, "rising")] for score in scores[items].tolist()]
