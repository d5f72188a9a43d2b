"""The one ranking step. Every list of items is made here, so whatever keeps an item out holds for all of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, best_eligible, padded, top
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.base import Model
from app.engine.reasons import EXPLAINED_AT_ONCE, Explanation, single
from app.engine.rerank.diversity import Caps, Cosines, choose
from app.engine.runtime.pace import may_take_long

# The sources of a list.
MODEL, POPULAR, PINNED = "model", "popular", "pinned"
# A varied list is chosen from this many times its length of the best items.
POOL_FACTOR, MIN_POOL, MAX_POOL = 5, 100, 1500


class Boost(NamedTuple):
    name: str
    items: Mask
    factor: float
    add: float

    def of(self, scores: Floats, items: Any) -> Floats:
        return np.asarray(self.items[items] * ((self.factor - 1) * np.abs(scores) + self.add))


@dataclass
class RankingOptions:
    n: int
    now: int
    excluded: Ints = field(default_factory=lambda: NO_INDICES)
    candidates: Ints | None = None
    allowed: Mask | None = None
    boosts: Sequence[Boost] = ()
    pinned: Ints = field(default_factory=lambda: NO_INDICES)
    caps: Mapping[str, int] = field(default_factory=dict)
    diversity: float = 0
    cosines: Cosines | None = None

    def eligible(self, state: DatasetState) -> Mask:
        eligible = state.available(self.now)
        if self.allowed is not None:
            eligible &= self.allowed
        if self.candidates is not None:
            eligible &= np.bincount(self.candidates, minlength=len(eligible)) > 0
        eligible.put(self.excluded, False)
        return eligible


class Source(NamedTuple):
    """Scores by item, NaN where there is no evidence. They may stop short of the newest items."""

    name: str
    scores: Floats
    ties: Floats | None = None
    # Items that score under this are passed over.
    floor: float = -np.inf


@dataclass(slots=True)
class ScoredItem:
    item: int
    score: float
    source: str
    unboosted: float


class Ranking(list[ScoredItem]):
    # Whether there is a next page.
    more = False


def rank(sources: Iterable[Source], state: DatasetState, ranking: RankingOptions) -> Ranking:
    """Pinned items, then the best eligible items of each source in turn. Sources that are not needed are not run."""
    eligible, picks = ranking.eligible(state), Ranking()
    remaining, caps = eligible.copy() if ranking.caps else eligible, Caps(ranking.caps, state.catalog, eligible)
    # A pin counts towards a cap, but no cap keeps it out.
    for place, item in enumerate(dict.fromkeys(ranking.pinned.tolist())):
        if remaining[item] and len(picks) < ranking.n:
            picks.append(ScoredItem(item, float(len(ranking.pinned) - place), PINNED, 0))
            caps.take(item)
    for name, given, ties, floor in sources:
        scores = given = given[: len(eligible)]
        if (ranking.boosts or ranking.diversity or ranking.caps) and floor > -np.inf:
            scores, floor = np.where(given < floor, np.nan, given), -np.inf
        for boost in ranking.boosts:
            scores = scores + boost.of(given, slice(len(given)))
        count = ranking.n - len(picks)
        if ranking.diversity or ranking.caps:
            best = _varied(Source(name, scores, ties), count, [pick.item for pick in picks], eligible, caps, ranking)
        else:
            best = best_eligible(scores, eligible, floor, count, ties)
            eligible.put(best, False)
        values = scores.take(best).tolist()
        unboosted = given[best].tolist() if ranking.boosts else values
        picks += map(ScoredItem, best.tolist(), values, repeat(name), unboosted)
        if len(picks) == ranking.n:
            break
    if ranking.caps:
        remaining[[pick.item for pick in picks]] = False
    picks.more = bool(np.count_nonzero(remaining))
    return picks


def _varied(
    source: Source, count: int, earlier: list[int], eligible: Mask, caps: Caps, ranking: RankingOptions
) -> Ints:
    """Variety decides which items are listed. Their order is still that of their scores."""
    may_take_long()
    scores, ties = source.scores, source.ties
    size = min(max(POOL_FACTOR * count, MIN_POOL), MAX_POOL)
    chosen: list[int] = []
    while len(chosen) < count and len(
        pool := top(scores, np.flatnonzero(eligible[: len(scores)] & ~np.isnan(scores)), size, ties)
    ):
        chosen += choose(
            pool, scores, count - len(chosen), earlier + chosen, eligible, caps, ranking.diversity, ranking.cosines
        )
    return top(scores, np.array(sorted(chosen), int), count, ties)


def recommend(model: Model | None, query: Query, state: DatasetState, ranking: RankingOptions) -> Ranking:
    """The model's items, then popular ones that it knows nothing about, and last those that it advises against."""

    def sources() -> Iterator[Source]:
        may_take_long(model and not model.is_quick(query, state))
        scores = None if model is None else model.score(query, state)
        if model is None or scores is None:
            yield Source(POPULAR, state.popularity)
            return
        yield Source(MODEL, scores, floor=model.against_below)
        against = scores < model.against_below
        yield Source(POPULAR, np.where(padded(against, len(state.catalog)), np.nan, state.popularity))
        yield Source(MODEL, scores)

    return rank(sources(), state, ranking)


def explanations(
    model: Model | None, query: Query, state: DatasetState, ranking: RankingOptions, picks: list[ScoredItem]
) -> Iterator[Explanation]:
    may_take_long()
    scored = np.array([pick.item for pick in picks if pick.source == MODEL])
    parts = (scored[start : start + EXPLAINED_AT_ONCE] for start in range(0, len(scored), EXPLAINED_AT_ONCE))
    by_model = (explanation for part in parts if model for explanation in model.explain(query, state, part))

    def explained(pick: ScoredItem) -> Explanation:
        if pick.source == PINNED:
            return [single("boost", pick.score, PINNED)]
        own = next(by_model) if pick.source == MODEL else [single("popularity", pick.unboosted)]
        return [
            *own,
            *(
                single("boost", float(boost.of(np.array(pick.unboosted), pick.item)), boost.name)
                for boost in ranking.boosts
            ),
        ]

    return map(explained, picks)
