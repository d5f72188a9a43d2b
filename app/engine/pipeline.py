"""From a query to a ranked list. Every list of items is made here, so whatever keeps an item out holds for all.

A model's scorer retrieves and ranks candidates among the eligible items. They are then re-ranked by pins, boosts,
fatigue, caps and diversity. If the list is still short, the next source is asked. Last, exploration takes its places.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask
from app.engine.data.item_stats import TrendKey
from app.engine.data.leaders import Ranking
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.base import Model
from app.engine.models.interests import INTERESTS
from app.engine.rerank.boosts import Boost, retrieve_boosted
from app.engine.rerank.diversity import Caps, Cosines, choose
from app.engine.rerank.explore import explore
from app.engine.rerank.fatigue import Fatigue
from app.engine.rerank.ranked import RankedList, ScoredItem
from app.engine.rerank.trials import NO_TRIALS, Pool, Trials, pool_trend_keys
from app.engine.rerank.variants import best_variants, in_variants
from app.engine.scoring import Candidates, ExhaustiveScorer, RankingScorer, Scorer
from app.engine.search.personal import Find, MatchScorer
from app.engine.shortlists import Wanted

# The names of a list's sources.
MODEL, POPULAR, PINNED = "model", "popular", "pinned"
# A varied list is chosen from this many times its length of the best items.
POOL_FACTOR, MIN_POOL, MAX_POOL = 5, 100, 1500
QUERIES_AT_ONCE = 2048


@dataclass
class RankingOptions:
    n: int
    now: int
    excluded: Ints = field(default_factory=lambda: NO_INDICES)
    candidates: Ints | None = None
    # The items that pass the request's filter.
    allowed: Mask | None = None
    boosts: Sequence[Boost] = ()
    pinned: Ints = field(default_factory=lambda: NO_INDICES)
    caps: Mapping[str, int] = field(default_factory=dict)
    diversity: float = 0
    cosines: Cosines | None = None
    exclude_seen: bool = False
    # For a search: what finds the matches. Only those are listed.
    find: Find | None = None
    # The share of the places that exploration may take, and what it has learned so far.
    explore: float = 0
    trials: Trials = NO_TRIALS

    def eligible(self, state: DatasetState) -> Mask:
        """The items that may be listed, whoever asks. The caller may change the array."""
        eligible = state.available(self.now, self.allowed)
        if self.candidates is not None:
            _keep_only(eligible, self.candidates)
        if len(self.excluded):
            eligible.put(state.variants_of(self.excluded), False)
        return eligible


def _keep_only(eligible: Mask, items: Ints) -> None:
    kept = items[eligible[items]]
    eligible[:] = False
    eligible[kept] = True


class Source(NamedTuple):
    name: str
    scorer: Scorer
    # Whether popular items follow, so that an item that this source leaves out can still be listed.
    has_fill: bool = False


def trend_keys(models: Iterable[Model], state: DatasetState) -> set[TrendKey]:
    """The trends that lists by these models read. Working them out ahead spares a list the pass over all rows."""
    of_models = (key for model in models for key in model.trend_keys(state))
    return {(state.policy.half_life, True), *pool_trend_keys(state), *of_models}


def recommend(model: Model | None, query: Query, state: DatasetState, options: RankingOptions) -> RankedList:
    """With no model, the user's stated interests and popularity answer."""
    scorer = model.scorer(query, state) if model else None
    return _list_for(model, scorer, query, state, options, options.eligible(state), _left_out(model, query, options))


def recommend_many(
    model: Model | None, queries: Iterable[Query], state: DatasetState, options: RankingOptions
) -> Iterator[RankedList]:
    """The lists that `recommend` gives, with the work that they share done once."""
    if model is None or options.boosts or options.find:
        # Boosts and searches need more of a model than its best items.
        yield from (recommend(model, query, state, options) for query in queries)
        return
    eligible, remaining = options.eligible(state), iter(queries)
    is_varied = options.diversity or options.caps or state.products
    depth = (_pool_size(options.n) if is_varied else options.n) + len(options.pinned)
    products = state.products.with_any(eligible) if state.products else eligible
    while batch := list(islice(remaining, QUERIES_AT_ONCE)):
        left_out = [_left_out(model, query, options) for query in batch]
        scorers = model.scorers(batch, state, Wanted(depth, products, left_out))
        for query, scorer, own in zip(batch, scorers, left_out, strict=True):
            yield _list_for(model, scorer, query, state, options, eligible.copy(), own)


def _left_out(model: Model | None, query: Query, options: RankingOptions) -> Ints:
    """The products that no source may list for this query."""
    if query.wants_repeats or (options.exclude_seen and model and model.lists_seen_items):
        products = query.cart
    else:
        products = query.seen if options.exclude_seen else NO_INDICES
    return np.concatenate([products, query.events.item]) if query.asker else products


def _list_for(
    model: Model | None,
    scorer: Scorer | None,
    query: Query,
    state: DatasetState,
    options: RankingOptions,
    eligible: Mask,
    left_out: Ints,
) -> RankedList:
    def leave_out(products: Ints) -> None:
        eligible.put(state.variants_of(products), False)

    def sources() -> Iterator[Source]:
        """The model's items, then its fallbacks', then popular ones, and last those that it advises against."""
        has_fill = query.anchor is None and not (model and model.lacking)
        if scorer:
            yield Source(MODEL, scorer, has_fill)
        if not has_fill:
            return
        if model and model.lists_seen_items and options.exclude_seen:
            leave_out(query.seen)
        for fallback in model.fallbacks if model else (INTERESTS,):
            if other := fallback.scorer(query, state):
                yield Source(MODEL, other, has_fill)
        popularity = state.ranked_popularity
        if len(against := scorer.disfavored() if scorer else NO_INDICES):
            (popularity := Ranking(popularity.scores.copy())).scores[against] = np.nan
        yield Source(POPULAR, RankingScorer(popularity, "popularity"))
        if scorer and len(against):
            (scores := np.full(len(eligible), np.nan))[against] = scorer.score(against)
            yield Source(MODEL, ExhaustiveScorer(scores, scorer.explain))

    if query.wants_repeats:
        _keep_only(eligible, state.variants_of(query.had))
    leave_out(left_out)
    if options.find:
        popularity = state.popularity[state.products.leads] if state.products else state.popularity
        taste = scorer and in_variants(scorer, query, state)
        choice = partial(best_variants, state.products, query) if state.products else None
        return rank([Source(MODEL, MatchScorer(options.find, taste, popularity, choice))], state, options, eligible)
    shown = (Source(name, in_variants(each, query, state), has_fill) for name, each, has_fill in sources())
    return rank(shown, state, options, eligible, None if query.wants_repeats else query.asker or query)


def rank(
    sources: Iterable[Source],
    state: DatasetState,
    options: RankingOptions,
    eligible: Mask | None = None,
    asker: Query | None = None,
) -> RankedList:
    """Pinned items, then the best eligible items of each source in turn. A source that is not needed is not run.

    Fatigue and exploration apply only with an `asker`, who is the person that the list is for.
    """
    eligible, ranked = options.eligible(state) if eligible is None else eligible, RankedList()
    limits, products = options.caps, state.products
    if products and products.attribute in state.catalog.types:
        limits = {**limits, products.attribute: 1}
    # A full cap makes items ineligible for this page only.
    remaining, caps = eligible.copy() if limits else eligible, Caps(limits, state.catalog, eligible)
    # A pin counts towards a cap, but no cap keeps it out.
    for place, item in enumerate(dict.fromkeys(options.pinned.tolist())):
        if remaining[item] and len(ranked) < options.n:
            ranked.append(ScoredItem(item, float(len(options.pinned) - place), PINNED, 0))
            caps.take(item)
    # Whoever gives the candidates has chosen what to show, as in a search.
    fatigue = Fatigue.of(asker, state) if asker and options.candidates is None else None
    for source in sources if len(ranked) < options.n else ():
        if options.diversity or limits:
            ranked += _varied(source, ranked, state, eligible, caps, options, fatigue)
        else:
            best = _retrieve(source, options.n - len(ranked), state, eligible, options, fatigue)
            ranked += best.entries(source, slice(None))
            eligible.put(best.candidates.items, False)
        if len(ranked) == options.n:
            break
    if asker and options.explore and ranked and eligible.any():
        # What the user has met already is no discovery. It stays eligible for the next page.
        remaining = remaining if limits else eligible.copy()
        eligible.put(state.variants_of(asker.events.item), False)
        if fatigue:
            eligible.put(state.variants_of(fatigue.products), False)
        pool = Pool.of(state, options.trials, options.now)
        explore(ranked, options.explore, asker, pool, state, eligible, caps, options.cosines)
    if remaining is not eligible:
        remaining[state.variants_of(np.array([entry.item for entry in ranked], int))] = False
    is_full = len(ranked) == options.n or bool(options.caps and ranked)
    # `argmax` stops at the first eligible item, and is quicker than `any`.
    ranked.has_more = len(ranked) > options.n or (is_full and len(remaining) > 0 and remaining.item(remaining.argmax()))
    del ranked[options.n :]
    return ranked


class _Retrieved(NamedTuple):
    candidates: Candidates
    unboosted: Floats
    # What fatigue added to each score.
    fatigue: Floats | None = None

    def entries(self, source: Source, places: slice | Ints) -> Iterator[ScoredItem]:
        items, scores, unboosted = (each[places].tolist() for each in (*self.candidates, self.unboosted))
        fatigue = repeat(0.0) if self.fatigue is None else self.fatigue[places].tolist()
        return map(ScoredItem, items, scores, repeat(source.name), unboosted, repeat(source.scorer), fatigue)


def _retrieve(
    source: Source, k: int, state: DatasetState, eligible: Mask, options: RankingOptions, fatigue: Fatigue | None
) -> _Retrieved:
    """A source's k best items after boosts and fatigue. A tired item takes the score of the place that it sinks to."""
    if fatigue is None:
        return _Retrieved(*retrieve_boosted(source.scorer, k, eligible, options.boosts))
    (items, scores), unboosted = retrieve_boosted(source.scorer, k + fatigue.depth, eligible, options.boosts)
    if not len(items):
        return _Retrieved(Candidates(items, scores), unboosted)
    places = fatigue.sunk_places(state.product_of(items))
    order = np.argsort(places, kind="stable")[:k]
    if source.has_fill and len(items) < k + fatigue.depth:
        # The source has run out. An item that sinks past its end and the list's makes way for the next source.
        order = order[places[order] < max(len(items), options.n)]
    sunk = np.interp(places[order], np.arange(len(items)), scores)
    return _Retrieved(Candidates(items[order], sunk), unboosted[order], sunk - scores[order])


def _pool_size(count: int) -> int:
    return min(max(POOL_FACTOR * count, MIN_POOL), MAX_POOL)


def _varied(
    source: Source,
    earlier: RankedList,
    state: DatasetState,
    eligible: Mask,
    caps: Caps,
    options: RankingOptions,
    fatigue: Fatigue | None,
) -> list[ScoredItem]:
    """Diversity and caps decide which items are listed. Their order is still that of their scores."""
    count = options.n - len(earlier)
    size = _pool_size(count)
    chosen: list[ScoredItem] = []
    while len(chosen) < count:
        pool = _retrieve(source, size, state, eligible, options, fatigue)
        if not len(pool.candidates.items):
            break
        listed = [entry.item for entry in (*earlier, *chosen)]
        places = choose(
            pool.candidates, count - len(chosen), listed, eligible, caps, options.diversity, options.cosines
        )
        chosen += pool.entries(source, np.array(sorted(places), int))
    return sorted(chosen, key=lambda entry: -entry.score)
