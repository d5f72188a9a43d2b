"""For many lists at once: scorers whose best items were found ahead, together."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from app.engine.arrays import Floats, Ints, Mask
from app.engine.reasons import Explanation
from app.engine.scoring import Candidates, Scorer


class Wanted(NamedTuple):
    """What the pipeline will ask of the scorers of some queries. Items are by the positions that models know."""

    # How many items it is likely to retrieve.
    k: int
    # It retrieves no item outside this mask, and for each query none of those that are left out for it.
    eligible: Mask
    left_out: Sequence[Ints]


class ShortlistScorer(Scorer):
    """Retrieves from the best items that are `Wanted`. For anything else, it has the query's usual scorer made."""

    def __init__(self, items: Ints, scores: Floats, usual: Callable[[], Scorer]) -> None:
        """If there are no more items than these, they end in −1."""
        self._items, self._scores, self._make_usual = items, scores, usual

    @cached_property
    def _usual(self) -> Scorer:
        return self._make_usual()

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        items, is_whole = self._items, self._items.item(-1) < 0
        kept = eligible.take(items)
        places = (kept & (items >= 0) if is_whole else kept).nonzero()[0][:k]
        if len(places) < k and not is_whole:
            return self._usual.retrieve(k, eligible)
        return Candidates(items.take(places), self._scores.take(places))

    def score(self, items: Ints) -> Floats:
        return self._usual.score(items)

    def explain(self, items: Ints) -> list[Explanation]:
        return self._usual.explain(items)

    def disfavored(self) -> Ints:
        return self._usual.disfavored()
