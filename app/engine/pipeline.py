"""From a query to a ranked list. Every list of items is made here, so whatever keeps an item out holds for all.

A model's scorer retrieves and ranks candidates among the eligible items. They are then re-ranked by pins, boosts, caps
and diversity. If the list is still short, the next source is asked.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice, repeat
from typing import NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.base import Model
from app.engine.models.interests import INTERESTS
from app.engine.reasons import EXPLAINED_AT_ONCE, Explanation, single
from app.engine.rerank.boosts import Boost, retrieve_boosted
from app.engine.rerank.diversity import Caps, Cosines, choose
from app.engine.rerank.variants import in_variants
from app.engine.scoring import ExhaustiveScorer, Scorer
from app.engine.search.personal import Find, MatchScorer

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

    def eligible(self, state: DatasetState) -> Mask:
        """The items that may be listed, whoever asks. The caller may change the array."""
        eligible = state.available(self.now)
        if self.allowed is not None:
            eligible &= self.allowed
        if self.candidates is not None:
            eligible &= np.bincount(self.candidates, minlength=len(eligible)) > 0
        eligible.put(state.variants_of(self.excluded), False)
        return eligible


class Source(NamedTuple):
    name: str
    scorer: Scorer


@dataclass(slots=True)
class ScoredItem:
    item: int
    score: float
    source: str
    unboosted: float
    scorer: Scorer | None = field(default=None, compare=False, repr=False)


class RankedList(list[ScoredItem]):
    # Whether eligible items are left for a next page.
    has_more = False

    def explanations(self, boosts: Sequence[Boost] = ()) -> Iterator[Explanation]:
        """For each item, terms that add up to its score."""
        for scorer, run in groupby(self, lambda entry: entry.scorer):
            while entries := list(islice(run, EXPLAINED_AT_ONCE)):
                if scorer is None:
                    yield from ([single("boost", entry.score, PINNED)] for entry in entries)
                    continue
                for entry, own in zip(entries, scorer.explain(np.array([e.item for e in entries])), strict=True):
                    added = (float(boost.of(np.array(entry.unboosted), entry.item)) for boost in boosts)
                    yield [*own, *(single("boost", amount, b.name) for b, amount in zip(boosts, added, strict=True))]


def recommend(model: Model | None, query: Query, state: DatasetState, options: RankingOptions) -> RankedList:
    """With no model, the user's stated interests and popularity answer."""
    scorer = model.scorer(query, state) if model else None
    return _list_for(model, scorer, query, state, options, options.eligible(state))


def recommend_many(
    model: Model | None, queries: Iterable[Query], state: DatasetState, options: RankingOptions
) -> Iterator[RankedList]:
    """The lists that `recommend` gives, with the work that they share done once."""
    eligible, remaining = options.eligible(state), iter(queries)
    while batch := list(islice(remaining, QUERIES_AT_ONCE)):
        for query, scorer in zip(batch, model.scorers(batch, state) if model else repeat(None), strict=False):
            yield _list_for(model, scorer, query, state, options, eligible.copy())


def _list_for(
    model: Model | None,
    scorer: Scorer | None,
    query: Query,
    state: DatasetState,
    options: RankingOptions,
    eligible: Mask,
) -> RankedList:
    def leave_out(products: Ints) -> None:
        eligible.put(state.variants_of(products), False)

    def sources() -> Iterator[Source]:
        """The model's items, then its fallbacks', then popular ones, and last those that it advises against."""
        if scorer:
            yield Source(MODEL, scorer)
        if query.anchor is not None or (model and model.lacking):
            return
        if lists_seen and options.exclude_seen:
            leave_out(query.seen)
        for fallback in model.fallbacks if model else (INTERESTS,):
            if other := fallback.scorer(query, state):
                yield Source(MODEL, other)
        popularity = state.popularity
        if len(against := scorer.disfavored() if scorer else NO_INDICES):
            (popularity := popularity.copy())[against] = np.nan
        yield Source(POPULAR, ExhaustiveScorer(popularity, lambda items: _as_popular(popularity[items])))
        if scorer and len(against):
            (scores := np.full(len(eligible), np.nan))[against] = scorer.score(against)
            yield Source(MODEL, ExhaustiveScorer(scores, scorer.explain))

    lists_seen = model is not None and model.lists_seen_items
    if query.wants_repeats:
        eligible &= np.bincount(state.variants_of(query.had), minlength=len(eligible)) > 0
        leave_out(query.cart)
    elif options.exclude_seen:
        leave_out(query.cart if lists_seen else query.seen)
    if query.asker:
        leave_out(query.events.item)
    if options.find:
        popularity = state.popularity[state.products.leads] if state.products else state.popularity
        taste = scorer and in_variants(scorer, query, state)
        return rank([Source(MODEL, MatchScorer(options.find, taste, popularity))], state, options, eligible)
    return rank((Source(name, in_variants(each, query, state)) for name, each in sources()), state, options, eligible)


def _as_popular(scores: Floats) -> list[Explanation]:
    return [[single("popularity", score)] for score in scores.tolist()]


def rank(
    sources: Iterable[Source], state: DatasetState, options: RankingOptions, eligible: Mask | None = None
) -> RankedList:
    """Pinned items, then the best eligible items of each source in turn. A source that is not needed is not run."""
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
    for name, scorer in sources if len(ranked) < options.n else ():
        if options.diversity or limits:
            ranked += _varied(Source(name, scorer), ranked, eligible, caps, options)
        else:
            (items, scores), unboosted = retrieve_boosted(scorer, options.n - len(ranked), eligible, options.boosts)
            ranked += map(ScoredItem, items.tolist(), scores.tolist(), repeat(name), unboosted.tolist(), repeat(scorer))
            eligible.put(items, False)
        if len(ranked) == options.n:
            break
    if limits:
        remaining[state.variants_of(np.array([entry.item for entry in ranked], int))] = False
    ranked.has_more = bool(remaining.any()) and (len(ranked) == options.n or bool(options.caps and ranked))
    return ranked


def _varied(
    source: Source, earlier: RankedList, eligible: Mask, caps: Caps, options: RankingOptions
) -> list[ScoredItem]:
    """Diversity and caps decide which items are listed. Their order is still that of their scores."""
    count = options.n - len(earlier)
    size = min(max(POOL_FACTOR * count, MIN_POOL), MAX_POOL)
    chosen: list[ScoredItem] = []
    while len(chosen) < count:
        pool, unboosted = retrieve_boosted(source.scorer, size, eligible, options.boosts)
        if not len(pool.items):
            break
        listed = [entry.item for entry in (*earlier, *chosen)]
        places = choose(pool, count - len(chosen), listed, eligible, caps, options.diversity, options.cosines)
        chosen += (
            ScoredItem(int(pool.items[k]), float(pool.scores[k]), source.name, float(unboosted[k]), source.scorer)
            for k in sorted(places)
        )
    return sorted(chosen, key=lambda entry: -entry.score)
