"""Popularity in which each row counts half as much for every half-life that it is older than the newest."""

import math
from copy import copy

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, grown
from app.engine.data.clock import CLOCK_SKEW
from app.engine.data.interactions import Interactions
from app.engine.data.leaders import Leaders
from app.engine.data.outliers import usual_times
from app.values import DAY, EARLIEST, LATEST, now

MIN_HALF_LIFE = DAY / 4
# Stored weights grow with time. Past this many doublings, all are scaled back.
MOST_DOUBLINGS = 16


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


class Trend:
    """For each item, the sum of its dated evidence, each entry decayed to the time of the newest.

    An entry is stored at its weight as of a fixed origin, so a new one changes its own item alone. It is updated in
    place: a list on another thread may see a write a moment early.
    """

    def __init__(self, half_life: float, items: int) -> None:
        self.half_life, self._newest, self._origin = half_life, EARLIEST, EARLIEST
        # The stored weights, the factor that decays them to the newest time, and the decayed total of the positive.
        self.held: tuple[Floats, float, float] = (np.zeros(items), 1.0, 0.0)
        self._leaders: Leaders | None = None

    def copy(self) -> "Trend":
        copied = copy(self)
        copied.held, copied._leaders = (self.held[0].copy(), *self.held[1:]), None
        return copied

    def saved(self, size: int) -> tuple[Floats, int]:
        """The sums, and the time to which they are decayed."""
        return self.sums(size), self._newest

    @classmethod
    def restored(cls, half_life: float, sums: Floats, newest: int) -> "Trend":
        """From what `saved` gave."""
        trend = cls(half_life, size := len(sums))
        trend.add(np.arange(size), sums, np.full(size, newest), size)
        return trend

    def add(self, items: Ints, amounts: Floats, times: Ints, size: int) -> None:
        """A negative amount takes back an entry that was added with this time."""
        weights, scale, total = self.held
        weights, total = grown(weights, size), total / scale
        self._newest = max(self._newest, int(times.max(initial=EARLIEST)))
        if (doublings := (self._newest - self._origin) / self.half_life) > MOST_DOUBLINGS:
            weights, total = weights * 2.0**-doublings, total * 2.0**-doublings
            self._origin, self._leaders, doublings = self._newest, None, 0
        changed = np.unique(items) if len(items) < size else np.arange(size)
        total -= float(np.maximum(weights[changed], 0).sum())
        np.add.at(weights, items, amounts * np.exp2((times - self._origin) / self.half_life))
        total += float(np.maximum(weights[changed], 0).sum())
        self.held = (weights, 2.0**-doublings, max(total, 0) * 2.0**-doublings)
        if self._leaders:
            self._leaders.note(weights, changed)

    @property
    def total(self) -> float:
        return self.held[2]

    def sums(self, size: int) -> Floats:
        weights, scale, _ = self.held
        return weights[:size] * scale

    def take_hottest(self, k: int, eligible: Mask) -> Ints:
        """The k eligible items with the largest sums, in no order. It makes them ineligible."""
        weights, scale, _ = self.held
        leaders = self._leaders = self._leaders or Leaders(weights)
        return leaders.take(weights, 1e-6 / scale, k, eligible)
