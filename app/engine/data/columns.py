"""One attribute of every item, as arrays and an inverted index. It is built on first use, and follows edits."""

import unicodedata
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from itertools import chain, count
from operator import attrgetter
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
# Reading this many items takes a few milliseconds.
QUICK_ITEMS = 3000
# What every item has beside its attributes, by name: its field of `Item`, and its type.
OWN_FIELDS = {"id": ("key", "id"), "available_from": ("available_from", "time"), "expires_at": ("expires_at", "time")}
# The types whose values are words. Ids and links that differ in letter case are different things.
WORDED = ("category", "tags", "text")
Spellings = LayeredMap[str, tuple[str, ...]]


def caseless(text: str) -> str:
    """The same for texts that differ only in letter case or Unicode form. Accents still count."""
    if text.isascii():
        return text.lower()
    # The Turkish capital İ folds to an i with a second dot.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i"))


def _with_spellings(spellings: Spellings, values: Iterable[Any]) -> Spellings:
    added: dict[str, tuple[str, ...]] = {}
    for value in values:
        if (key := caseless(value)) != value:
            added[key] = (*(added.get(key) or spellings.get(key, ())), value)
    return spellings.updated(added)


class Column:
    """Immutable. The names in `OWN_FIELDS` are the item's own, unless an attribute has that name."""

    def __init__(self, name: str, type_: str | None) -> None:
        """A column of no items. With no type, it is that of one of the items' own fields."""
        self.name = name
        self._field = None if type_ else OWN_FIELDS[name][0]
        self.type = type_ or OWN_FIELDS[name][1]
        self.items: PagedList[Item] = PagedList()
        # For each item, whether it has the attribute, and its value or NaN if the type has an order.
        self.present: Mask = np.zeros(0, bool)
        self.numbers: Floats | None = np.zeros(0) if self.type in ("number", "time", "flag") else None
        self._holders: LayeredMap[Hashable, list[int] | Ints] = LayeredMap()
        # From a caseless value to its spellings, other than itself. It is built when first needed.
        self._spellings: Spellings | None = None
        self._entries = self._distinct = 0
        # The `edits` of the catalog that it is of.
        self.edits = 0

    @property
    def bytes(self) -> int:
        return 9 * len(self.present) + (400 if self.type in WORDED else 200) * self._distinct + 40 * self._entries

    def values(self, item: int) -> Sequence[Hashable]:
        """The item's tags, or its one value, or none."""
        return self._terms(self._read(self.items, [item])[0])

    def holders(self, value: Hashable) -> list[int] | Ints:
        """The items that have this value, in no order."""
        holders: list[int] | Ints = self._holders.get(value, NO_INDICES)
        return holders

    def spellings(self, value: Any) -> list[Any]:
        """The values that items have which are this one, or differ from it only in letter case or Unicode form."""
        found = [value]
        if self.type in WORDED:
            if self._spellings is None:
                self._spellings = _with_spellings(LayeredMap(), self._holders)
            key = caseless(value)
            found = [key, *self._spellings.get(key, ())]
        return [each for each in found if len(self.holders(each))]

    def following(self, items: PagedList[Item]) -> "Column":
        """The column of a later or an earlier list of items. Only the items that differ are read."""
        column, positions = copy(self), self.items.differences(items)
        values = self._read(items, positions)
        # Of the positions that both lists have, only those whose value has changed leave the index and enter it again.
        before = self._read(self.items, positions[: (shared := bisect_left(positions, len(self.items)))])
        edited = [k for k in range(shared) if before[k] != values[k]]
        places = np.array(positions, np.int64)
        lost = self._grouped([before[k] for k in edited], places[edited])
        gained = self._grouped(
            [values[k] for k in edited] + values[shared:], np.append(places[edited], places[shared:])
        )
        column.items = items
        column.present = with_entries(self.present, len(items), places, [value is not None for value in values])
        if self.numbers is not None:
            column.numbers = with_entries(self.numbers, len(items), places, values)
        touched = gained | {
            value: self._moved(value, lost.get(value), gained.get(value, NO_INDICES))
            for value in (lost | gained if self._distinct else ())
            if value in self._holders
        }
        column._holders = self._holders.updated(touched)
        new = [value for value in gained if value not in self._holders] if self._distinct else gained
        if column._spellings is not None:
            column._spellings = _with_spellings(column._spellings, new)
        column._distinct += len(new)
        column._entries += sum(map(len, gained.values())) - sum(map(len, lost.values()))
        return column

    def _grouped(self, values: list[Any], positions: Ints) -> dict[Hashable, list[int] | Ints]:
        """For each tag or value, the positions that have it."""
        if not values or self.type == "vector":
            return {}
        if self.type == "tags":
            positions = positions.repeat([len(tags or ()) for tags in values])
            values = list(chain.from_iterable(filter(None, values)))
        # Each value's code is the place where it first occurs.
        firsts: dict[Hashable, int] = {}
        codes = np.fromiter(map(firsts.setdefault, values, count()), np.int64, len(values))
        holders, groups, start = positions[codes.argsort(kind="stable")], dict[Hashable, list[int] | Ints](), 0
        for value, size in zip(firsts, np.bincount(codes)[list(firsts.values())].tolist(), strict=True):
            own, start = holders[start : start + size], start + size
            groups[value] = own.tolist() if size < ARRAY_FROM else own
        groups.pop(None, None)
        return groups

    def _moved(self, value: Hashable, lost: list[int] | Ints | None, gained: list[int] | Ints) -> Ints:
        kept = np.asarray(self._holders[value], np.int64)
        return np.concatenate([kept if lost is None else kept[~np.isin(kept, lost)], np.asarray(gained, np.int64)])

    def _read(self, items: PagedList[Item], positions: list[int]) -> list[Any]:
        """The value at each of these ascending positions. It is None where the attribute or the item is missing."""
        held, name = bisect_left(positions, len(items)), self.name
        found = items if held == len(items) else items.take(positions[:held])
        values = list(map(attrgetter(self._field), found)) if self._field else [i.attributes.get(name) for i in found]
        if self.type == "time" and not self._field:
            values = [None if value is None else as_time(value) for value in values]
        return values + [None] * (len(positions) - len(values))

    def _terms(self, value: Any) -> Sequence[Hashable]:
        return () if value is None or self.type == "vector" else value if self.type == "tags" else (value,)


def column(catalog: Catalog, name: str) -> Column:
    """The catalogs of one lineage share one cached column, which is that of the last to ask."""
    if name not in catalog.types and name not in OWN_FIELDS:
        raise Invalid(f"There is no attribute {name!r}. {choices(name, catalog.types)}")
    key = (name, catalog.types.get(name))
    found: Column = DERIVED.peek(catalog.lineage, key) or Column(*key)
    if found.items is not catalog.items:
        found = found.following(catalog.items)
        found.edits = catalog.edits
        DERIVED.put(catalog.lineage, key, found, found.bytes)
    return found


def has_column(catalog: Catalog, name: str) -> bool:
    """Whether `column` has only a few items to read."""
    if len(catalog) <= QUICK_ITEMS:
        return True
    found: Column | None = DERIVED.peek(catalog.lineage, (name, catalog.types.get(name)))
    return found is not None and abs(catalog.edits - found.edits) <= QUICK_ITEMS // 10
