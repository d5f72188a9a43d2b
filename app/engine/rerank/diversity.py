"""Choosing a list's items with an eye on those already chosen."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, ratio
from app.engine.data.catalog import Catalog
from app.engine.data.filters import column

# How alike each of some items is to each of some others, from 0 to 1.
Cosines = Callable[[Ints, Ints], Floats]


class Caps:
    """At most so many items for each value of an attribute. A value that is full makes its items ineligible."""

    def __init__(self, limits: Mapping[str, int], catalog: Catalog, eligible: Mask) -> None:
        self._limits = [(column(catalog, name), limit, Counter[object]()) for name, limit in limits.items()]
        self._eligible = eligible

    def take(self, item: int) -> None:
        self._eligible[item] = False
        for values, limit, counts in self._limits:
            for value in values.values[item]:
                counts[value] += 1
                if counts[value] == limit:
                    self._eligible[values.holders[value]] = False


def choose(
    pool: Ints,
    scores: Floats,
    count: int,
    earlier: Sequence[int],
    eligible: Mask,
    caps: Caps,
    diversity: float,
    cosines: Cosines | None,
) -> list[int]:
    """From a pool in order of score, by maximal marginal relevance.

    Each step takes the best (1 − diversity) × score − diversity × likeness to the nearest item so far, with the pool's
    scores scaled to between 0 and 1.
    """
    merit = (1 - diversity) * ratio(scores[pool] - scores[pool[-1]], scores[pool[0]] - scores[pool[-1]], 0)
    similarities, nearest = None, np.zeros(len(pool))
    if diversity and cosines:
        similarities = cosines(np.concatenate([pool, np.array(earlier, pool.dtype)]), pool)
        nearest = similarities[len(pool) :].max(axis=0, initial=0)
    chosen: list[int] = []
    while len(chosen) < count and eligible[pool].any():
        place = int(np.where(eligible[pool], merit - diversity * nearest, -np.inf).argmax())
        chosen.append(int(pool[place]))
        caps.take(chosen[-1])
        if similarities is not None:
            nearest = np.maximum(nearest, similarities[place])
    return chosen
