"""Typed rows, as readers hand them to the store."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from app.formats.groups import in_groups, whole_groups
from app.formats.spill import Spilled
from app.values import EARLIEST, LATEST, MAX_VALUE, RATING, Attributes, AttributeType

Kind = Literal["ratings", "events", "items", "users"]
FileFormat = Literal["csv", "jsonl", "parquet"]
ABSENT = -1
# In `Report.non_products`, the name of an item that is in nothing but stock corrections.
STOCK_CORRECTION = "stock correction"
# Any large odd number mixes the parts of a hash well enough.
_MULTIPLIER = 0x5851F42D4C957F2D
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

    def take(self, rows: NDArray[Any]) -> Self:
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
    # The price of one unit, or NaN. This column and the next two may be None where no row has a value.
    price: NDArray[np.float64] | None = None
    # As in `tables.interactions`, or 0.
    list_id: NDArray[np.int64] | None = None
    # The sender's own id of each event.
    id: Coded | None = None

    def __len__(self) -> int:
        return len(self.value)

    def is_rating(self) -> NDArray[np.bool_]:
        return np.array([name == RATING for name in self.type.names], bool)[self.type.codes]

    def take(self, rows: NDArray[Any]) -> "InteractionRows":
        """The rows of a mask or of a list of indices, which must leave no name unused."""
        user, item, type_, order = (column.take(rows) for column in (self.user, self.item, self.type, self.order))
        price, list_id = (None if column is None else column[rows] for column in (self.price, self.list_id))
        ids = self.id and self.id.take(rows)
        return InteractionRows(
            user, item, type_, order, self.value[rows], self.time[rows], self.titles, price, list_id, ids
        )

    def where(self, kept: NDArray[np.bool_]) -> "InteractionRows":
        rows = self.take(kept)
        user, item, type_, order = (
            each.without_unused_names() for each in (rows.user, rows.item, rows.type, rows.order)
        )
        return replace(
            rows, user=user, item=item, type=type_, order=order, id=rows.id and rows.id.without_unused_names()
        )

    def merged(self) -> "InteractionRows":
        """One row for each key. Of ratings the latest wins, then the last; events add their values and their revenue.

        The latest list that any of them names is kept. Rows with an `id` stay apart, as only the store knows repeats.
        """
        rows = self._with_repeated_keys()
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
        lines, firsts, ends = rows[by_key], np.flatnonzero(starts), by_key[np.roll(starts, -1)]
        last, value, kept = rows[ends], self.value.copy(), np.ones(len(self), bool)
        value[last] = np.where(is_rating[ends], value[last], np.add.reduceat(value[lines], firsts))
        kept[rows], kept[last] = False, True
        price, list_id = self.price, self.list_id
        if price is not None:
            price = price.copy()
            price[last] = _unit_prices(self.value[lines], price[lines], firsts)
        if list_id is not None:
            latest = np.maximum.reduceat(np.where(list_id[lines] != 0, np.arange(len(lines)), -1), firsts)
            list_id = list_id.copy()
            list_id[last] = np.where(latest < 0, 0, list_id[lines[latest]])
        return replace(self, value=value, price=price, list_id=list_id).take(kept)

    def _with_repeated_keys(self) -> NDArray[np.intp]:
        """The rows whose keys have the hash of another's. Only these can share a key."""
        is_repeated, is_rating = np.zeros(len(self), bool), self.is_rating()
        owner = np.where(self.user.codes == ABSENT, self.order.codes, self.user.codes)
        for rows in whole_groups(in_groups(owner), owner):
            order = np.where(is_rating[rows], ABSENT, self.order.codes[rows])
            hashed = np.where(is_rating[rows] | (order != ABSENT), 0, self.time[rows])
            for column in (order, self.type.codes[rows], self.item.codes[rows], owner[rows]):
                hashed = hashed * _MULTIPLIER + column
            by_hash = np.argsort(hashed)
            twins = np.flatnonzero(np.diff(hashed[by_hash]) == 0)
            is_repeated[rows[by_hash[twins]]] = is_repeated[rows[by_hash[twins + 1]]] = True
        return np.flatnonzero(is_repeated if self.id is None else is_repeated & (self.id.codes == ABSENT))


def _unit_prices(value: NDArray[np.float64], price: NDArray[np.float64], starts: NDArray[np.intp]) -> NDArray[Any]:
    """For each run of lines, the price at which their total value brings in what the lines do together.

    Where there is none, as when the values cancel out, it is the highest of their prices.
    """
    highest = np.fmax.reduceat(price, starts)
    with np.errstate(all="ignore"):
        mean = np.add.reduceat(value * np.nan_to_num(price), starts) / np.add.reduceat(value, starts)
    # Lines of one price keep it exactly, with no error of rounding.
    is_mixed = (np.minimum.reduceat(price, starts) != highest) & ~np.isnan(highest)
    return np.where(is_mixed & (np.abs(mean) <= MAX_VALUE), mean, highest)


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


class Refund(NamedTuple):
    """What is left of an order's item after a refund or a cancellation."""

    order: str
    item: str
    value: float
    # None if the file has no price for it.
    revenue: float | None
    # It overrules any export whose latest order is no later than this. A refund overrules all, since it is final.
    holds_until: int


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
    # The lines that were refunded or cancelled. Those with nothing left are not among the rows that were read.
    refunds: list[Refund] = field(default_factory=list)
    # The time of the latest rating or event. The file is at least that new.
    latest: int = EARLIEST
    # In a file of variants, the attribute that those of one product share.
    product_attribute: str | None = None

    def date_to(self, moment: int) -> None:
        """For rows that are known to be current at this time, however old their orders are."""
        self.refunds = [
            each if each.holds_until == LATEST else each._replace(holds_until=each.holds_until + moment - self.latest)
            for each in self.refunds
        ]
        self.latest = moment
