"""Sinks the items that a user was shown again and again with no response.

An item sinks by a number of places, not by an amount of score, so the effect is the same on every model's scale.
"""

from typing import NamedTuple, Self

import numpy as np

from app.engine.arrays import Floats, Ints, looked_up, places_in, totals
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.values import DAY

# An impression counts half as much after this many microseconds.
HALF_LIFE = 7 * DAY
# A count of impressions under this one changes nothing.
TIRED_FROM = 2.5
# An item sinks by (count − FREE) ^ STEEPNESS places, and by MAX_DROP at most.
FREE, STEEPNESS, MAX_DROP = 1.75, 1.4, 100


def added(entry: tuple[float, int], time: int) -> tuple[float, int]:
    """An item's decayed count of impressions and the time of the last, with one more. `(0.0, 0)` is no impression."""
    count, last = entry
    if not count:
        return 1.0, time
    decay = 0.5 ** (abs(time - last) / HALF_LIFE)
    return (count * decay + 1, time) if time >= last else (count + decay, last)


class Fatigue(NamedTuple):
    """The products that one user is tired of, in order of position, and by how many places each sinks."""

    products: Ints
    drops: Floats

    @classmethod
    def of(cls, query: Query, state: DatasetState) -> Self | None:
        """None if the user is tired of nothing. The impressions of a product's variants add up."""
        if not query.impressions:
            return None
        # A copy, since the log may add to the mapping meanwhile.
        impressions = dict(query.impressions)
        items = np.fromiter(impressions, np.int64, len(impressions))
        counts, lasts = np.array(list(zip(*impressions.values(), strict=True)), np.float64)
        known = items < len(state.catalog)
        products, places = np.unique(state.product_of(items[known]), return_inverse=True)
        counts, lasts = counts[known], lasts[known]
        if not len(products):
            return None
        counts = counts * np.exp2(np.minimum(lasts - query.time, 0) / HALF_LIFE)
        # The impressions that still count began about one half-life before the last.
        is_unanswered = _last_responses(query, products)[places] < lasts - HALF_LIFE
        counts = totals(places, counts * is_unanswered, len(products))
        if not (is_tired := counts >= TIRED_FROM).any():
            return None
        return cls(products[is_tired], np.minimum((counts[is_tired] - FREE) ** STEEPNESS, MAX_DROP))

    @property
    def depth(self) -> int:
        """How many candidates beyond a list's length can rise into it."""
        return min(len(self.products), int(self.drops.max()) + 1)

    def sunk_places(self, products: Ints) -> Floats:
        """For candidates that come best first, the place of each from 0, with its drop added."""
        return np.asarray(np.arange(len(products)) + looked_up(self.drops, places_in(self.products, products), 0))


def _last_responses(query: Query, products: Ints) -> Floats:
    """When the user last had a positive event or a rating on each of these products."""
    events, times = query.events, np.full(len(products), -np.inf)
    places = places_in(products, events.item)
    responses = (places >= 0) & events.speak_for_items(query.policy)
    np.maximum.at(times, places[responses], events.time[responses].astype(np.float64))
    return times
