"""A dataset at one moment. Models are trained on one, and later answer in another."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, Sparse
from app.engine.cluster import current, stacked
from app.engine.data.availability import available_at
from app.engine.data.baseline import Baseline
from app.engine.data.catalog import WIDE_CATALOG, Catalog, UserIndex
from app.engine.data.evidence import Evidence, MatrixKind
from app.engine.data.filters import matching
from app.engine.data.interactions import NO_HISTORY, Histories, Interactions
from app.engine.data.item_stats import ItemStats, TrendKey, dated_entries
from app.engine.data.leaders import Ranking
from app.engine.data.policy import Policy
from app.engine.data.products import Products
from app.engine.data.query import Query
from app.engine.data.trends import Trend

# After a quiet spell, or an import of old orders, one new row must not outrank the bestseller.
REMEMBERED_ROWS = 2.5
FRESH_AFTER_SHARE, FRESH_USERS = 0.9, 3
# Only so many of the items that came last can be fresh.
LATEST_ITEMS = 20_000
ITEMS_FOR_A_SECOND = 100_000
T = TypeVar("T")
Positions = TypeVar("Positions", int, Ints)


@dataclass(frozen=True, eq=False)
class DatasetState:
    catalog: Catalog
    user_index: UserIndex
    policy: Policy
    histories: Histories
    item_stats: ItemStats
    # How many rows have ever arrived.
    arrivals: int = 0
    # Where items are variants of products. Histories and their sums are then those of products.
    products: Products | None = None
    # These two are shared with the states that writes lead to. See `lately`, and `DatasetSync.apply`.
    recent: dict[Hashable, Any] = field(default_factory=dict)
    asked_trends: set[TrendKey] = field(default_factory=set)

    @classmethod
    def of(cls, catalog: Catalog, user_index: UserIndex, policy: Policy, rows: Interactions) -> Self:
        return cls(catalog, user_index, policy, Histories(rows), ItemStats.of(rows.parts(), policy, len(catalog)))

    def history(self, user: int | None) -> Interactions:
        return NO_HISTORY if user is None else self.histories.of_user(user)

    def stored_history(self, user: int | None) -> Interactions:
        """With the very variants that the user had."""
        return NO_HISTORY if user is None else self.histories.stored.of_user(user)

    def query(self, user: int | None, moment: int | None = None) -> Query:
        attributes = None if user is None else self.user_index.users[user].attributes
        return self.by_product(Query.of(self.stored_history(user), self.policy, user, attributes, moment))

    def by_product(self, query: Query) -> Query:
        """A query of stored or posted rows, as models are to see it."""
        if self.products is None:
            return query
        variants = dict(zip(self.products.leads[query.events.item].tolist(), query.events.item.tolist(), strict=True))
        return replace(query, events=self.products.merged(query.events), variants=variants)

    def product_of(self, items: Positions) -> Positions:
        """The positions by which models know these items."""
        if self.products is None:
            return items
        return self.products.leads.item(items) if isinstance(items, int) else self.products.leads[items]

    def variants_of(self, items: Ints) -> Ints:
        """These items, with the other variants of their products."""
        return self.products.variants(items)[0] if self.products else items

    def available_products(self, moment: int) -> Mask:
        """`available`, by the positions that models know."""
        return self.products.with_any(self.available(moment)) if self.products else self.available(moment)

    @property
    def counts(self) -> dict[str, int]:
        users, items = len(self.user_index.index), len(self.catalog) - self.catalog.deleted
        stored = self.products or self.item_stats
        events = (int(stored.rows.sum()) if self.products else self.item_stats.size) - stored.ratings
        return {"users": users, "items": items, "ratings": stored.ratings, "events": events}

    @cached_property
    def has_ratings(self) -> bool:
        return self.item_stats.ratings > 0

    def lately(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """A figure for every item that follows from everyone's rows, such as popularity.

        It is worked out once for each state. In a wide catalog that would cost too much after every write, so there it
        is kept for a second for each 100,000 items, unless an item is added.
        """
        size, present = len(self.catalog), time.monotonic()
        kept = self.recent if size > WIDE_CATALOG else self._worked_out
        made_at, made_for, value = kept.get(key, (0, -1, None))
        if made_for != size or (size > WIDE_CATALOG and present > made_at + size / ITEMS_FOR_A_SECOND):
            kept[key] = (present, size, value := work_out())
        return cast(T, value)

    @cached_property
    def _worked_out(self) -> dict[Hashable, Any]:
        return {}

    @property
    def popularity(self) -> Floats:
        return self.ranked_popularity.scores

    @property
    def ranked_popularity(self) -> Ranking:
        key, stats = self.policy.half_life, self.item_stats
        return self.lately(("popularity", key), lambda: Ranking(stats.popularity(self.trend(key), REMEMBERED_ROWS)))

    def trend(self, half_life: float, own_time: bool = True) -> Trend:
        """By the dataset's own clock, or else by the calendar. The first call for each reads every row."""
        if (trend := self.item_stats.trends.get(key := (half_life, own_time))) is None:
            self.asked_trends.add(key)
            self.keep_trends([key])
            return self.item_stats.trends[key]
        return trend

    def keep_trends(self, keys: Iterable[TrendKey]) -> None:
        """Works out those of these trends that are missing, in one pass over the rows."""
        size, stats = len(self.catalog), self.item_stats
        missing = {key: Trend(key[0], size) for key in keys if key not in stats.trends}
        for items, amounts, times in map(dated_entries, self.evidence_parts()) if missing else ():
            own_times = stats.clock(times)
            for (_, own_time), trend in missing.items():
                trend.add(items, amounts, own_times if own_time else times, size)
        stats.trends.update(missing)

    def has_trend(self, half_life: float, own_time: bool = True) -> bool:
        return (half_life, own_time) in self.item_stats.trends

    def trending(self, half_life: float) -> Ranking:
        """Items whose rows have decayed to nothing keep the order of their all-time popularity."""
        trend = self.trend(half_life, own_time=False)
        return self.lately(("trending", half_life), lambda: Ranking(self.item_stats.popularity(trend, 1e-7)))

    def available(self, moment: int, allowed: Mask | None = None) -> Mask:
        """The items that any list may hold, among those `allowed`. The caller may change the array."""
        catalog, policy = self.catalog, self.policy
        available = available_at(catalog, policy.lifetime, moment)
        available = available.copy() if allowed is None else available & allowed
        if policy.filter:
            available &= matching(policy.filter, catalog, moment)
        return available

    @cached_property
    def fresh_items(self) -> Ints:
        """Those with hardly any history, that came after nearly all of the dataset's rows."""
        first = max(len(self.catalog) - LATEST_ITEMS, 0)
        late = first + (self.catalog.arrivals[first:] > int(FRESH_AFTER_SHARE * self.arrivals)).nonzero()[0]
        return np.asarray(late[(self.item_stats.user_counts[late] < FRESH_USERS) & (self.product_of(late) == late)])

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.of(self.item_stats)

    @cached_property
    def evidence(self) -> Evidence:
        """Everyone's. This reads every row."""
        return Evidence.of(self.histories.whole(), self.policy)

    def evidence_parts(self) -> Iterator[Evidence]:
        """The same for runs of users, in their order."""
        return (Evidence.of(rows, self.policy) for rows in self.histories.parts())

    def evidence_blocks(self) -> Iterable[Evidence]:
        """The same in runs that this process may hold. On one machine that is a single run, which models share."""
        return self.evidence_parts() if current() else [self.evidence]

    def with_histories(self, users: Sequence[int], rows: Interactions) -> Self:
        """As if `users[k]` had the k-th of these histories."""
        before = Interactions.stacked([self.history(user) for user in users])
        return replace(
            self,
            histories=self.histories.updated({user: rows.of_user(k) for k, user in enumerate(users)}),
            item_stats=self.item_stats.updated(before, rows, self.policy, len(self.catalog)),
            recent={},
        )

    def matrix_kind(self, wanted: MatrixKind) -> MatrixKind:
        """Where there are no ratings, the evidence of events stands in for them."""
        return wanted if self.has_ratings else "evidence"

    def matrix(self, kind: MatrixKind) -> Sparse:
        items = len(self.catalog)
        return stacked((block.matrix(kind, items) for block in self.evidence_blocks()), items)
