"""Which items are variants of one product, such as its sizes and colours.

A product is known by its lead, which is the variant that came first. Models see every row as one of the lead, so what
is learned from one variant counts for all. Only the last step of a list turns a product back into a variant.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, cast

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, entries, grown, offsets, row_ids
from app.engine.data.catalog import Catalog, Item
from app.engine.data.interactions import Interactions
from app.engine.data.policy import RATING_TYPE

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Products:
    # The attribute whose value the variants of a product share. An item with no value is a product by itself.
    attribute: str
    # For each item, the lead of its product, and how many stored rows it has itself.
    leads: Ints
    rows: Floats
    # How many of all the stored rows are ratings.
    ratings: int = 0
    # What follows from `leads` alone. The copies that writes lead to share it.
    of_leads: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, catalog: Catalog, attribute: str) -> Self:
        """With no rows counted yet."""
        first: dict[str, int] = {}
        values = (item.attributes.get(attribute) for item in catalog.items)
        leads = [k if value is None else first.setdefault(str(value), k) for k, value in enumerate(values)]
        return cls(attribute, np.array(leads, np.int32), np.zeros(len(catalog)))

    def is_changed_by(self, changed: Sequence[Item], before: Catalog) -> bool:
        """Whether any of these items is new, or has moved to another product."""
        return any(
            item.position >= len(before)
            or item.attributes.get(self.attribute) != before.items[item.position].attributes.get(self.attribute)
            for item in changed
        )

    def regroups(self, earlier: "Products") -> bool:
        """Whether an item that both know has another lead now."""
        return not np.array_equal(self.leads[: len(earlier.leads)], earlier.leads)

    def counting(self, added: Iterable[Interactions], removed: Iterable[Interactions] = ()) -> Self:
        """It changes this one's `rows` too, and so costs only the change."""
        rows, ratings = grown(self.rows, len(self.leads)), self.ratings
        for sign, parts in ((1, added), (-1, removed)):
            for part in parts:
                np.add.at(rows, part.item, float(sign))
                ratings += sign * int(np.count_nonzero(part.type == RATING_TYPE))
        return replace(self, rows=rows, ratings=ratings)

    def merged(self, rows: Interactions) -> Interactions:
        """The rows as those of products. One order's lines of a product add up, and the latest of its ratings stays."""
        leads = self.leads[rows.item]
        if np.array_equal(leads, rows.item):
            return rows
        rows = replace(rows, item=leads)
        keyed = np.flatnonzero((rows.type == RATING_TYPE) | (rows.order != 0))
        keys = np.stack([column[keyed] for column in (row_ids(rows.indptr), leads, rows.type, rows.order)])
        order = np.lexsort(keys)
        keyed, keys = keyed[order], keys[:, order]
        is_last = np.append((keys[:, 1:] != keys[:, :-1]).any(axis=0), True)
        if is_last.all():
            return rows
        lasts, values, kept = keyed[is_last], rows.value.copy(), np.ones(len(rows), bool)
        sums = np.bincount(np.cumsum(is_last) - is_last, values[keyed])
        values[lasts] = np.where(rows.type[lasts] == RATING_TYPE, values[lasts], sums)
        kept[keyed[~is_last]] = False
        return replace(rows, value=values).where(kept)

    @property
    def _members(self) -> tuple[Ints, Ints]:
        """All items in the order of their leads, and where each lead's run of them starts."""
        leads = self.leads
        return self._derived(
            "members", lambda: (np.argsort(leads, kind="stable"), offsets(np.bincount(leads, minlength=len(leads))))
        )

    def _derived(self, name: str, work_out: Callable[[], T]) -> T:
        if name not in self.of_leads:
            self.of_leads[name] = work_out()
        return cast(T, self.of_leads[name])

    def variants(self, items: Ints) -> tuple[Ints, Ints]:
        """Every variant of these items' products, and for each the place of its product in `items`."""
        members, starts = self._members
        positions, places = entries(starts, self.leads[items])
        return members[positions], places

    def with_any(self, variants: Mask) -> Mask:
        """The leads of the products that have one of these variants."""
        if 10 * np.count_nonzero(variants) < 9 * len(variants):
            leads = np.zeros(len(variants), bool)
            leads[self.leads[variants]] = True
            return leads
        # Most are there, so it is quicker to take away the products that have lost them all.
        leads, starts = self._derived("is_lead", lambda: np.diff(self._members[1]) > 0).copy(), self._members[1]
        lacking, counts = np.unique(self.leads[np.flatnonzero(~variants)], return_counts=True)
        leads[lacking[counts == starts[lacking + 1] - starts[lacking]]] = False
        return leads
