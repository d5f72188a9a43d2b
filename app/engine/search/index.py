"""The search index of a catalog. It is built ahead or on first use, and follows edits by indexing only what changed."""

import threading
from collections.abc import Set
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from app.engine.arrays import NO_INDICES, Ints, Mask, with_entries
from app.engine.data.availability import available_at
from app.engine.data.catalog import Catalog, Item, Lineage
from app.engine.data.persistent import PagedList
from app.engine.runtime.cache import DERIVED
from app.engine.scoring import Candidates
from app.engine.search.relevance import EXACT_ID, FULL_RELEVANCE, Matcher, SearchText, Tolerance
from app.engine.search.segment import Segment, searched_attributes, text_of
from app.values import now

# Indexing up to this many items takes a few milliseconds.
QUICK_ITEMS = 50
# A segment is merged with the next unless it is this many times as large, which keeps the segments few.
MERGE_FACTOR = 8
# A search leaves a merge of more items than this to `prepare`, until there are this many segments.
QUICK_MERGE, MOST_SEGMENTS = 16, 16
# A single word or a short text with fewer matches than this may be a typo that happens to spell something.
FEW_MATCHES, SHORT_TEXT = 5, 6

_building: WeakKeyDictionary[Lineage, threading.Lock] = WeakKeyDictionary()
_indexed: WeakSet[Lineage] = WeakSet()


@dataclass(frozen=True, eq=False)
class Index:
    """Immutable, so each request has the index of its own catalog. Those of one origin share most segments."""

    items: PagedList[Item] = field(default_factory=PagedList)
    # The types of the attributes that are searched, and the catalog's count of edits.
    types: dict[str, str] = field(default_factory=dict)
    edits: int = 0
    # Oldest and largest first.
    segments: tuple[Segment, ...] = ()
    # For each item, which segment has its present text.
    homes: Ints = field(default_factory=lambda: np.zeros(0, np.int8))

    def plan(self, catalog: Catalog, merges_all: bool = False) -> tuple[int, Ints]:
        """To become the index of this catalog: how many segments stay, and the items of the one that follows them."""
        types, known = _searched_types(catalog), min(len(self.items), len(catalog))
        if any(types.get(name) != type_ for name, type_ in self.types.items() if name in catalog.types):
            return 0, np.arange(len(catalog))
        names = ["title", *(types | self.types)]

        def differs(position: int) -> bool:
            before, after = self.items[position], catalog.items[position]
            return before.key != after.key or any(text_of(before, name) != text_of(after, name) for name in names)

        edited = [at for at in self.items.differences(catalog.items) if at < known and differs(at)]
        changed, kept = np.concatenate([np.array(edited, int), np.arange(known, len(catalog))]), len(self.segments)
        merges_all |= kept >= MOST_SEGMENTS
        later = len(changed)
        for number in reversed(range(kept)):
            size = len(self.segments[number])
            if size < MERGE_FACTOR * later and (merges_all or size + later <= max(QUICK_MERGE, 2 * len(changed))):
                kept = number
            later += size
        if kept < len(self.segments):
            changed = np.union1d(changed, np.flatnonzero(self.homes[:known] >= kept))
        return kept, changed

    def following(self, catalog: Catalog, merges_all: bool = False) -> "Index":
        """The index of a later or an earlier catalog."""
        kept, changed = self.plan(catalog, merges_all)
        segments = self.segments[:kept]
        if len(changed):
            segments += (Segment(catalog.items.take(changed.tolist()), catalog.types),)
            if len(changed) > QUICK_ITEMS:
                # Built now, it does not hold up a later search that `is_indexed` has called quick.
                _ = segments[-1].vocabulary.speller
        homes = with_entries(self.homes, len(catalog), changed, np.full(len(changed), kept))
        return Index(catalog.items, _searched_types(catalog), catalog.all_edits, segments, homes)

    def relevance(self, text: SearchText, attributes: Set[str] | None, tolerance: Tolerance) -> Ints:
        """For each item, in thousandths."""
        types = {name: type_ for name, type_ in self.types.items() if attributes is None or name in attributes}
        relevance = np.zeros(len(self.items), np.int16)
        for number, segment in enumerate(self.segments):
            found = Matcher(segment, text, types).relevance(tolerance)
            if number == 0:
                # The first segment has every item that there was when it was made, so its rows are positions.
                size = min(len(found), len(relevance))
                relevance[:size] = found[:size] * (self.homes[:size] == 0)
            else:
                rows = np.flatnonzero((found > 0) & (segment.positions < len(relevance)))
                rows = rows[self.homes[segment.positions[rows]] == number]
                relevance[segment.positions[rows]] = found[rows]
        return relevance


def _searched_types(catalog: Catalog) -> dict[str, str]:
    return {name: catalog.types[name] for name in searched_attributes(catalog.types)}


def _cached(catalog: Catalog) -> Index:
    return DERIVED.peek(catalog.origin, Index) or Index()


def _is_current(index: Index, catalog: Catalog) -> bool:
    return index.items is catalog.items and index.types == _searched_types(catalog)


def is_indexed(catalog: Catalog) -> bool:
    """Whether a search would be quick, as there is little or nothing to index first."""
    index = _cached(catalog)
    if _is_current(index, catalog):
        return True
    behind = abs(catalog.all_edits - index.edits) if index.segments else len(catalog)
    return behind <= QUICK_ITEMS and len(index.plan(catalog)[1]) <= QUICK_ITEMS


def _index_of(catalog: Catalog) -> Index:
    def updated() -> Index:
        if _is_current(cached := _cached(catalog), catalog):
            return cached
        index = cached.following(catalog)
        # A request that still holds an earlier catalog does not set the cache back.
        if index.edits >= _cached(catalog).edits:
            _keep(index, catalog)
        return index

    if is_indexed(catalog):
        return updated()
    # Requests that arrive together wait for one build.
    with _building.setdefault(catalog.origin, threading.Lock()):
        return updated()


def _keep(index: Index, catalog: Catalog) -> None:
    DERIVED.put(catalog.origin, Index, index, sum(segment.bytes for segment in index.segments))
    _indexed.add(catalog.origin)


def has_been_indexed(catalog: Catalog) -> bool:
    """Whether this process has made an index for this catalog or an earlier one."""
    return catalog.origin in _indexed


def prepare(catalog: Catalog) -> None:
    """Does ahead what a search would have to wait for, and makes the merges that searches have put off."""
    with _building.setdefault(catalog.origin, threading.Lock()):
        cached = DERIVED.peek(catalog.origin, Index)
        # An index that the cache has dropped for lack of room would only push out another.
        if cached is None and has_been_indexed(catalog):
            return
        if cached is None or cached.edits <= catalog.all_edits:
            index = (cached or Index()).following(catalog, merges_all=True)
            _ = [segment.vocabulary.speller for segment in index.segments]
            _keep(index, catalog)


def search(catalog: Catalog, text: str, eligible: Mask, k: int, attributes: Set[str] | None = None) -> Candidates:
    """The k eligible items that match best, and their relevance. Equal ones are in the catalog's order.

    Titles and ids are searched, and with them these attributes, or all. An item that has every word in its title has
    about 0.7, and an exact title over 1.5. An item's relevance does not depend on `eligible` or on `k`.
    """
    sought = SearchText.of(text)
    if not sought.whole:
        return Candidates(NO_INDICES, np.zeros(0))
    index, available = _index_of(catalog), available_at(catalog, None, now())
    is_short = len(sought.words) == 1 or len(sought.whole) <= SHORT_TEXT
    # Typos are considered only if the text as it stands finds too little. Items that are not available do not count
    # for that, or the result would give them away.
    for tolerance in Tolerance:
        relevance = index.relevance(sought, attributes, tolerance)
        visible = relevance * available
        enough = FEW_MATCHES if is_short and not tolerance else 1
        if np.count_nonzero(visible) >= enough or visible.max(initial=0) >= EXACT_ID:
            break
    # Of the ids that differ only in case or punctuation, the very one comes first.
    if (named := catalog.index.get(text.strip())) is not None:
        relevance[named] += 1
    items = np.flatnonzero((relevance > 0) & eligible)
    # For 16-bit numbers this is a radix sort, which is quick even if most items match.
    items = items[np.argsort(-relevance[items], kind="stable")[:k]]
    return Candidates(items, relevance[items] / FULL_RELEVANCE)
