"""Popularity in which each row counts half as much for every half-life that it is older than the newest."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import Floats, padded, totals
from app.engine.evidence import Evidence
from app.values import DAY, EARLIEST, UNDATED, now

# A row that is dated further ahead than this is a mistake. Like an undated one, it has no part in a trend.
CLOCK_SKEW = DAY


@dataclass(frozen=True)
class Trend:
    half_life: float
    newest: int
    sums: Floats

    @classmethod
    def of(cls, evidence: Evidence, half_life: float, items: int, newest: int = EARLIEST) -> Self:
        present = now()
        dated = (evidence.time != UNDATED) & (evidence.time < present + CLOCK_SKEW)
        times = np.minimum(evidence.time[dated], present)
        newest = int(times.max(initial=newest))
        weights = evidence.strength[dated].clip(-1, 1) * np.exp2((times - newest) / half_life)
        return cls(half_life, newest, totals(evidence.item[dated], weights, items))

    def updated(self, before: Evidence, after: Evidence, items: int) -> "Trend":
        added = Trend.of(after, self.half_life, items, self.newest)
        removed = Trend.of(before, self.half_life, items, added.newest)
        kept = padded(self.sums, items) * np.exp2((self.newest - added.newest) / self.half_life)
        return Trend(self.half_life, added.newest, kept - removed.sums + added.sums)
