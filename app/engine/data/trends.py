"""Popularity in which each row counts half as much for every half-life that it is older than the newest."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, padded
from app.engine.data.clock import CLOCK_SKEW, Clock
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.outliers import usual_times
from app.values import DAY, EARLIEST, LATEST, UNDATED, now

MIN_HALF_LIFE = DAY / 4


def turnover(rows: Interactions) -> float:
    """A half-life that suits the dataset: twice the mean age of an item when someone comes to it, as a power of 2.

    That is hours for news, months for a shop, and years for films.
    """
    dated = usual_times(rows.time) & (rows.time < now() + CLOCK_SKEW)
    item, time = rows.item[dated], rows.time[dated]
    if len(time):
        # Nor may the thin ends of the range stretch it.
        low, high = np.quantile(time, [0.02, 0.98], method="nearest")
        item, time = (column[(low <= time) & (time <= high)] for column in (item, time))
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
    # What the dated rows would add up to with no decay.
    undecayed: Floats

    @classmethod
    def of(cls, parts: Iterable[Evidence], half_life: float, items: int, clock: Clock) -> "Trend":
        trend = cls(half_life, EARLIEST, *np.zeros((3, items)))
        for evidence in parts:
            trend = trend._with(evidence, 1, items, clock)
        return trend

    def updated(self, before: Evidence, after: Evidence, items: int, clock: Clock) -> "Trend":
        return self._with(after, 1, items, clock)._with(before, -1, items, clock)

    def _with(self, evidence: Evidence, sign: int, items: int, clock: Clock) -> "Trend":
        present, strength, is_undated = now(), sign * evidence.strength.clip(-1, 1), evidence.time == UNDATED
        is_dated = ~is_undated & (evidence.time < present + CLOCK_SKEW)
        times = clock(np.minimum(evidence.time[is_dated], present))
        newest = int(times.max(initial=self.newest)) if sign > 0 else self.newest
        dated, undated, undecayed = (padded(sums, items) for sums in (self.dated, self.undated, self.undecayed))
        if len(times):
            dated, undecayed = dated * np.exp2((self.newest - newest) / self.half_life), undecayed.copy()
        if is_undated.any():
            undated = undated.copy()
        decay = np.exp2(np.minimum(times - newest, 0) / self.half_life)
        np.add.at(dated, evidence.item[is_dated], strength[is_dated] * decay)
        np.add.at(undecayed, evidence.item[is_dated], strength[is_dated])
        np.add.at(undated, evidence.item[is_undated], strength[is_undated])
        return Trend(self.half_life, newest, dated, undated, undecayed)

    @cached_property
    def total(self) -> float:
        return float(self.dated.sum(where=self.dated > 0))

    @cached_property
    def single(self) -> Floats:
        """The dated sums in single precision."""
        return self.dated.astype(np.float32)

    def sums(self, memory: float) -> Floats:
        """Of what has decayed away, the item that has lost most keeps `memory` rows, and others their share."""
        lost = self.undecayed - self.dated
        kept = lost * min(1, memory / max(float(np.abs(lost).max(initial=0)), 1e-9))
        # Rounded, so that equal items tie whatever was added and taken out on the way.
        return np.round(self.dated + self.undated + kept, 10) + 0.0
