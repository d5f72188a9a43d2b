"""A dataset at one moment. Models are trained on one, and later answer in another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, Sparse
from app.engine.data.baseline import Baseline
from app.engine.data.catalog import Catalog, UserIndex
from app.engine.data.clock import CALENDAR
from app.engine.data.evidence import Evidence, MatrixKind
from app.engine.data.filters import matching
from app.engine.data.interactions import NO_HISTORY, Histories, Interactions
from app.engine.data.item_stats import ItemStats
from app.engine.data.policy import Policy
from app.engine.data.products import Products
from app.engine.data.query import Query
from app.engine.data.trends import Trend

# After a quiet spell, or an import of old orders, one new row must not outrank the bestseller.
REMEMBERED_ROWS = 2.5
FRESH_AFTER_SHARE, FRESH_USERS = 0.9, 3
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
        events = int(stored.rows.sum()) - stored.ratings
        return {"users": users, "items": items, "ratings": stored.ratings, "events": events}

    @cached_property
    def has_ratings(self) -> bool:
        return self.item_stats.ratings > 0

    @cached_property
    def popularity(self) -> Floats:
        return self.trend(self.policy.half_life).sums(REMEMBERED_ROWS)

    def trend(self, half_life: float, own_time: bool = True) -> Trend:
        """By the dataset's own clock, or else by the calendar. The first call for each reads every row."""
        trends, clock = self.item_stats.trends, self.item_stats.clock if own_time else CALENDAR
        if (half_life, own_time) not in trends:
            trends[half_life, own_time] = Trend.of(self.evidence_parts(), half_life, len(self.catalog), clock)
        return trends[half_life, own_time]

    def has_trend(self, half_life: float, own_time: bool = True) -> bool:
        return (half_life, own_time) in self.item_stats.trends

    def trending(self, half_life: float) -> Floats:
        """Items whose rows have decayed to nothing keep the order of their all-time popularity."""
        if half_life not in self._trending:
            self._trending[half_life] = self.trend(half_life, own_time=False).sums(memory=1e-7)
        return self._trending[half_life]

    def available(self, moment: int) -> Mask:
        """The items that any list may hold."""
        catalog, policy = self.catalog, self.policy
        available = catalog.available(moment)
        if policy.lifetime is not None:
            available &= catalog.published > moment - policy.lifetime
        return available & matching(policy.filter, catalog, moment) if policy.filter else available

    @cached_property
    def _trending(self) -> dict[float, Floats]:
        return {}

    @cached_property
    def fresh_items(self) -> Ints:
        """Those with hardly any history, that came after nearly all of the dataset's rows."""
        late = (self.catalog.arrivals > int(FRESH_AFTER_SHARE * self.arrivals)).nonzero()[0]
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

    def with_histories(self, users: Sequence[int], rows: Interactions) -> Self:
        """As if `users[k]` had the k-th of these histories."""
        before = Interactions.stacked([self.history(user) for user in users])
        return replace(
            self,
            histories=self.histories.updated({user: rows.of_user(k) for k, user in enumerate(users)}),
            item_stats=self.item_stats.updated(before, rows, self.policy, len(self.catalog)),
        )

    def matrix_kind(self, wanted: MatrixKind) -> MatrixKind:
        """Where there are no ratings, the evidence of events stands in for them."""
        return wanted if self.has_ratings else "evidence"

    def matrix(self, kind: MatrixKind) -> Sparse:
        return self.evidence.matrix(kind, len(self.catalog))
