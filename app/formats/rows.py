"""Typed rows, as readers hand them to the store."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from app.formats.spill import Spilled
from app.values import RATING, Attributes, AttributeType

Kind = Literal["ratings", "events", "items", "users"]
FileFormat = Literal["csv", "jsonl", "parquet"]
ABSENT = -1
# In a file of items, these columns hold each item's availability and are not attributes.
STATE_TYPES: dict[str, AttributeType] = {
    "hidden": "flag",
    "withdrawn": "flag",
    "deleted": "flag",
    "available_from": "time",
    "expires_at": "time",
}


class Sink(Protocol):
    """What an export is written to."""

    def write(self, data: bytes, /) -> int: ...


@dataclass(frozen=True)
class Coded:
    """A column of text: row k holds `names[codes[k]]`, or nothing where the code is `ABSENT`.

    Every name is used by some row, since the store creates a user or an item for each.
    """

    codes: NDArray[np.int32]
    names: list[str]

    @classmethod
    def of(cls, texts: Iterable[str | None]) -> Self:
        known: dict[str, int] = {}
        codes = [ABSENT if text is None else known.setdefault(text, len(known)) for text in texts]
        return cls(np.array(codes, np.int32), list(known))

    def take(self, rows: NDArray[np.bool_]) -> Self:
        return replace(self, codes=self.codes[rows])

    def renamed(self, names: Iterable[str | None]) -> "Coded":
        """With these in place of its names, in order. Two may become one, and None drops a name that no row uses."""
        new = Coded.of(names)
        return Coded(np.append(new.codes, np.int32(ABSENT))[self.codes], new.names)

    def without_unused_names(self) -> "Coded":
        used = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]
        return self.renamed(name if count else None for name, count in zip(self.names, used, strict=True))


@dataclass(frozen=True)
class InteractionRows:
    """Ratings and events in order of arrival. A row with no user has an order: it is part of an anonymous basket."""

    user: Coded
    item: Coded
    type: Coded
    order: Coded
    value: NDArray[np.float64]
    time: NDArray[np.int64]
    # What order lines call their items.
    titles: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.value)

    def is_rating(self) -> NDArray[np.bool_]:
        return np.array([name == RATING for name in self.type.names], bool)[self.type.codes]

    def where(self, kept: NDArray[np.bool_]) -> "InteractionRows":
        columns = (self.user, self.item, self.type, self.order)
        user, item, type_, order = (column.take(kept).without_unused_names() for column in columns)
        return InteractionRows(user, item, type_, order, self.value[kept], self.time[kept], self.titles)

    def merged(self) -> "InteractionRows":
        """One row for each key. Of ratings the latest wins, then the last; events add their values."""
        rows = self._of_repeated_pairs()
        if not len(rows):
            return self
        is_rating, time = self.is_rating()[rows], self.time[rows]
        order = np.where(is_rating, ABSENT, self.order.codes[rows])
        time_key = np.where(is_rating | (order != ABSENT), 0, time)
        key = (time_key, order, self.type.codes[rows], self.item.codes[rows], self.user.codes[rows])
        by_key = np.lexsort((time, *key))
        starts = np.zeros(len(rows), bool)
        starts[0] = True
        for column in key:
            ordered = column[by_key]
            starts[1:] |= ordered[1:] != ordered[:-1]
        last, value, kept = by_key[np.roll(starts, -1)], self.value.copy(), np.ones(len(self), bool)
        totals = np.add.reduceat(value[rows[by_key]], np.flatnonzero(starts))
        value[rows[last]] = np.where(is_rating[last], value[rows[last]], totals)
        kept[rows], kept[rows[last]] = False, True
        user, item, type_, order_ids = (column.take(kept) for column in (self.user, self.item, self.type, self.order))
        return InteractionRows(user, item, type_, order_ids, value[kept], self.time[kept], self.titles)

    def _of_repeated_pairs(self) -> NDArray[np.intp]:
        """Only these rows can share a key, and finding them takes one quick sort."""
        pair = self.user.codes.astype(np.int64) << 32 | self.item.codes
        ordered = np.sort(pair)
        repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
        return np.flatnonzero(np.isin(pair, repeated))


@dataclass(frozen=True)
class RecordRows:
    """Items or users, each once, whose values wait on disk. A value of None clears that attribute."""

    attributes: Spilled[Attributes]
    types: dict[str, AttributeType]
    # By id, the values of the columns in `STATE_TYPES`.
    states: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    # The ids of rejected rows, which a snapshot must not withdraw.
    rejected: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.attributes)


@dataclass
class Report:
    """What became of a file. Rows that were read, and neither stored nor rejected, were merged into others."""

    read: int = 0
    rejected: int = 0
    # The first of the rejected rows, each as "line 3: the reason".
    rejections: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    understood: dict[str, Any] = field(default_factory=dict)
    # By id, the names of the order lines that are plainly no product.
    non_products: dict[str, str] = field(default_factory=dict)
