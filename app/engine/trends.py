"""Popularity in which each row counts half as much for every half-life that it is older than the newest."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import Floats, padded, totals
from app.engine.evidence import Evidence
from app.engine.interactions import Interactions
from app.values import DAY, EARLIEST, LATEST, UNDATED, now

# A row that is dated further ahead than this is a mistake. It has no part in a trend.
CLOCK_SKEW = DAY
MIN_HALF_LIFE = DAY / 4


def turnover(rows: Interactions) -> float:
    """A half-life that suits the dataset: twice the mean age of an item when someone comes to it, as a power of 2.

    That is hours for news, months for a shop, and years for films.
    """
    dated = (rows.time != UNDATED) & (rows.time < now() + CLOCK_SKEW)
    item, time = rows.item[dated], rows.time[dated]
    first = np.full(int(item.max(initial=-1)) + 1, LATEST)
    np.minimum.at(first, item, time)
    if not (later := len(item) - np.count_nonzero(first != LATEST)):
        return math.inf
    age = float((time - first[item]).sum(dtype=np.float64)) / int(later)
    return float(DAY * 2.0 ** round(math.log2(max(2 * age, float(np.ptp(time)) / 50, MIN_HALF_LIFE) / DAY)))


@dataclass(frozen=True)
class Trend:
    half_life: float
    newest: int
    # Undated rows never decay.
    dated: Floats
    undated: Floats

    @classmethod
    def of(cls, evidence: Evidence, half_life: float, items: int, newest: int = EARLIEST) -> Self:
        present, strength, undated = now(), evidence.strength.clip(-1, 1), evidence.time == UNDATED
        dated = ~undated & (evidence.time < present + CLOCK_SKEW)
        times = np.minimum(evidence.time[dated], present)
        newest = int(times.max(initial=newest))
        weights = strength[dated] * np.exp2((times - newest) / half_life)
        return cls(
            half_life,
            newest,
            totals(evidence.item[dated], weights, items),
            totals(evidence.item[undated], strength[undated], items),
        )

    def updated(self, before: Evidence, after: Evidence, items: int) -> "Trend":
        added = Trend.of(after, self.half_life, items, self.newest)
        removed = Trend.of(before, self.half_life, items, added.newest)
        kept = padded(self.dated, items) * np.exp2((self.newest - added.newest) / self.half_life)
        undated = padded(self.undated, items) - removed.undated + added.undated
        return Trend(self.half_life, added.newest, kept - removed.dated + added.dated, undated)
