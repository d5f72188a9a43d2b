"""One attribute of every item, as arrays and an inverted index. It is built on first use, and follows edits."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from copy import copy
from typing import Any

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, with_entries
from app.engine.data.catalog import Catalog, Item
from app.engine.data.persistent import LayeredMap, PagedList
from app.engine.runtime.cache import DERIVED
from app.errors import Invalid, choices
from app.values import as_time

# From this many items up, an array is smaller than a list, and quicker to index with.
ARRAY_FROM = 20


class Column:
    """Immutable. `id` is the item's own id, unless an attribute has that name."""

    def __init__(self, name: str, type_: str | None) -> None:
        """A column of no items. With no type, it is that of the items' own ids."""
        self.name, self.type, self._is_own_id = name, type_ or "id", type_ is None
        self.items: PagedList[Item] = PagedList()
        # For each item, whether it has the attribute, and its value or NaN if the type has an order.
        self.present: Mask = np.zeros(0, bool)
        self.numbers: Floats | None = np.zeros(0) if type_ in ("number", "time", "flag") else None
        self._holders: LayeredMap[Hashable, list[int] | Ints] = LayeredMap()
        self._entries = self._distinct = 0

    @property
    def bytes(self) -> int:
        return 9 * len(self.present) + 200 * self._distinct + 40 * self._entries

    def values(self, item: int) -> Sequence[Hashable]:
        """The item's tags, or its one value, or none."""
        return self._terms(self._read(self.items, [item])[0])

    def holders(self, value: Hashable) -> list[int] | Ints:
        """The items that have this value, in no order."""
        return self._holders.get(value, NO_INDICES)

    def following(self, items: PagedList[Item]) -> "Column":
        """The column of a later or an earlier list of items. Only the items that differ are read."""
        column, positions = copy(self), self.items.differences(items)
        values = self._read(items, positions)
        lost, gained = defaultdict[Hashable, list[int]](list), defaultdict[Hashable, list[int]](list)
        for position, before, after in zip(positions, self._read(self.items, positions), values, strict=True):
            if before != after:
                for value in self._terms(before):
                    lost[value].append(position)
                for value in self._terms(after):
                    gained[value].append(position)
        column.items = items
        column.present = with_entries(self.present, len(items), positions, [value is not None for value in values])
        if self.numbers is not None:
            column.numbers = with_entries(self.numbers, len(items), positions, values)
        touched = {value: self._moved(value, lost.get(value), gained.get(value, [])) for value in lost | gained}
        column._holders = self._holders.updated(touched)
        column._distinct += sum(value not in self._holders for value in touched)
        column._entries += sum(map(len, gained.values())) - sum(map(len, lost.values()))
        return column

    def _moved(self, value: Hashable, lost: list[int] | None, gained: list[int]) -> list[int] | Ints:
        if value not in self._holders:
            return gained if len(gained) < ARRAY_FROM else np.array(gained)
        kept = np.asarray(self._holders[value], np.int64)
        return np.concatenate([kept[~np.isin(kept, lost)] if lost else kept, np.array(gained, np.int64)])

    def _read(self, items: PagedList[Item], positions: list[int]) -> list[Any]:
        """The value at each of these ascending positions. It is None where the attribute or the item is missing."""
        found = items.take(positions[: bisect_left(positions, len(items))])
        values = [item.key if self._is_own_id else item.attributes.get(self.name) for item in found]
        if self.type == "time":
            values = [None if value is None else as_time(value) for value in values]
        return values + [None] * (len(positions) - len(values))

    def _terms(self, value: Any) -> Sequence[Hashable]:
        return () if value is None or self.type == "vector" else value if self.type == "tags" else (value,)


def column(catalog: Catalog, name: str) -> Column:
    """The catalogs of one lineage share one cached column, which is that of the last to ask."""
    if name not in catalog.types and name != "id":
        raise Invalid(f"There is no attribute {name!r}. {choices(name, catalog.types)}")
    key = (name, catalog.types.get(name))
    found: Column = DERIVED.peek(catalog.lineage, key) or Column(*key)
    if found.items is not catalog.items:
        found = found.following(catalog.items)
        DERIVED.put(catalog.lineage, key, found, found.bytes)
    return found
