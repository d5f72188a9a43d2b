"""Finds the lines of an order export by which a shop corrects its stock, such as a write-off of damaged goods.

Such a line has no customer and a price of 0, and its text is a note such as "damaged", not the name of its item.
"""

import numpy as np
from numpy.typing import NDArray

from app.formats.rows import ABSENT, STOCK_CORRECTION, InteractionRows
from app.values import DAY, LATEST, UNDATED, now

# New stock may be booked in, or written off, before its first sale. An item is given this long to sell.
TIME_TO_SELL = 30 * DAY


class StockCorrections:
    def __init__(self, rows: InteractionRows) -> None:
        self._rows = rows
        self._lines = self._unpaid = np.zeros(0, np.intp)
        if rows.price is None:
            return
        self._unpaid = np.flatnonzero((rows.user.codes == ABSENT) & (rows.price == 0))
        # Where most lines are like this, the file has no real prices.
        if 0 < 2 * len(self._unpaid) <= len(rows):
            # A free line in an order that was paid for is a gift to a guest.
            is_gift = np.isin(rows.order.codes[self._unpaid], rows.order.codes[rows.price > 0])
            self._lines = self._unpaid[~is_gift | (rows.value[self._unpaid] < 0)]

    def __len__(self) -> int:
        return len(self._lines)

    def items_with_notes(self) -> set[str]:
        """The ids of the items whose lines with no customer and no price are mostly corrections, and not gifts."""
        return self._ids(2 * self._count(self._lines) > self._count(self._unpaid))

    def never_sold(self) -> dict[str, str]:
        """As `find_non_products` gives them, the items that have had time to sell and are in corrections alone."""
        if not len(self):
            return {}
        rows = self._rows
        dated = self._lines[rows.time[self._lines] != UNDATED]
        first = np.full(len(rows.item.names), LATEST)
        np.minimum.at(first, rows.item.codes[dated], rows.time[dated])
        had_time = first + TIME_TO_SELL <= rows.time.max(where=rows.time <= now(), initial=UNDATED)
        has_nothing_else = self._count(self._lines) == np.bincount(rows.item.codes, minlength=len(first))
        return dict.fromkeys(sorted(self._ids(had_time & has_nothing_else)), STOCK_CORRECTION)

    def _count(self, lines: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.bincount(self._rows.item.codes[lines], minlength=len(self._rows.item.names))

    def _ids(self, flags: NDArray[np.bool_]) -> set[str]:
        return {self._rows.item.names[code] for code in np.flatnonzero(flags)}
