"""The items with the highest values, kept ready so that a list need not read every item's."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, best_eligible, top
from app.engine.data.catalog import WIDE_CATALOG
from app.engine.kernels.retrieval import take_listed

LEADERS, WIDE_LEADERS = 400, 2000


def taken(kernel: Callable[..., int], k: int, eligible: Mask, *sources: object) -> Ints:
    """Runs one of the `take` kernels, whose first arguments are `sources`."""
    chosen = np.empty(room := 2 * k + 1000, np.int32)
    return chosen[: kernel(*sources, k, eligible, chosen, np.empty(room, np.float32)) if k > 0 else 0]


class Leaders:
    """Holds every item whose value is above a bar. The values are by item, and may change if `note` is told."""

    def __init__(self, values: Floats) -> None:
        self._choose(values)

    def _choose(self, values: Floats) -> None:
        count = self._count = WIDE_LEADERS if len(values) > WIDE_CATALOG else LEADERS
        bar = max(float(np.partition(values, -count)[-count]), 0) if len(values) > count else 0
        self._hold(values, np.flatnonzero(values > bar), bar)

    def _hold(self, values: Floats, items: Ints, bar: float) -> None:
        # One assignment, since a list on another thread may be reading.
        self._held = items.astype(np.int32, copy=False), values[items].astype(np.float32), bar

    def note(self, values: Floats, changed: Ints) -> None:
        items, _, bar = self._held
        if len(items) > 3 * self._count:
            self._choose(values)
        else:
            risen = changed[values[changed] > bar]
            self._hold(values, np.union1d(items, risen) if len(risen) else items, bar)

    def take(self, values: Floats, floor: float, k: int, eligible: Mask) -> Ints:
        """The k best eligible items with values above the floor, in no order. It makes them ineligible."""
        items, own, bar = self._held
        found = taken(take_listed, k, eligible, items, own, max(floor, bar))
        if len(found) == k or bar <= floor:
            return found
        # Few leaders are eligible, so few items are likely to be.
        others = np.flatnonzero(eligible[: len(values)]).astype(np.int32)
        own = values[others].astype(np.float32)
        return np.append(found, taken(take_listed, k - len(found), eligible, others, own, floor))


class Ranking:
    """A score for every item that many lists share, and NaN where there is none. It keeps its best items in order."""

    def __init__(self, scores: Floats) -> None:
        self.scores = scores

    @cached_property
    def _first(self) -> Ints:
        return top(self.scores, np.flatnonzero(~np.isnan(self.scores)), WIDE_LEADERS)

    def best(self, k: int, eligible: Mask) -> Ints:
        """The k best eligible items in order. Equal scores go by position."""
        if len(self.scores) > WIDE_CATALOG and len(found := self._first[eligible[self._first]]) >= k:
            return found[:k]
        return best_eligible(self.scores[: len(eligible)], eligible, -np.inf, k)
