"""Choosing a list's items with an eye on those already chosen."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, ratio
from app.engine.data.catalog import Catalog
from app.engine.data.columns import column
from app.engine.kernels.rerank import best_marginal
from app.engine.scoring import Candidates

# How alike each of some items is to each of some others, from 0 to 1.
Cosines = Callable[[Ints, Ints], Floats]


class Caps:
    """At most so many items for each value of an attribute. A value that is full makes its items ineligible."""

    def __init__(self, limits: Mapping[str, int], catalog: Catalog, eligible: Mask) -> None:
        self._limits = [(column(catalog, name), limit, Counter[object]()) for name, limit in limits.items()]
        self._eligible = eligible

    @property
    def exist(self) -> bool:
        return bool(self._limits)

    def take(self, item: int) -> None:
        self._eligible[item] = False
        for values, limit, counts in self._limits:
            for value in values.values(item):
                counts[value] += 1
                if counts[value] == limit:
                    self._eligible[values.holders(value)] = False


def choose(
    candidates: Candidates,
    count: int,
    earlier: Sequence[int],
    eligible: Mask,
    caps: Caps,
    diversity: float,
    cosines: Cosines | None,
) -> list[int]:
    """The places of up to `count` of the candidates, by maximal marginal relevance.

    Each step takes the best (1 − diversity) × score − diversity × cosine to the nearest item so far, with the
    scores scaled to between 0 and 1.
    """
    pool, scores = candidates.items.astype(np.int64), candidates.scores
    merit = (1 - diversity) * ratio(scores - scores[-1], scores[0] - scores[-1], 0)
    if len(pool) > count and not caps.exist:
        # An item that trails the first `count` by more than the largest penalty is never chosen.
        pool = pool[: np.count_nonzero(merit >= merit[count - 1] - diversity)]
    similarities, penalties = None, np.zeros(len(pool))
    if diversity and cosines:
        compared = np.concatenate([pool, np.array(earlier, pool.dtype)])
        similarities = diversity * np.ascontiguousarray(cosines(compared, pool), np.float64)
        penalties = similarities[len(pool) :].max(axis=0, initial=0)
    chosen: list[int] = []
    latest = penalties
    while len(chosen) < count and (place := best_marginal(pool, merit, penalties, latest, eligible)) >= 0:
        chosen.append(place)
        caps.take(pool.item(place))
        if similarities is not None:
            latest = similarities[place]
    return chosen
