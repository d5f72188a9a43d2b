"""Tells which known export a table is. To teach Likewise another, describe it and add it to `EXPORTS`."""

import re
from collections.abc import Sequence

from app.formats.known import google, gorse, orders, reviews, shopify, woocommerce
from app.formats.known.description import Export, Heading
from app.formats.rows import Kind
from app.formats.tables.table import Table

# The first that fits is taken, so the looser ones stand last.
EXPORTS = (
    shopify.PRODUCTS,
    shopify.ORDERS,
    woocommerce.PRODUCTS,
    woocommerce.ORDERS,
    woocommerce.FEW_COLUMNS_OF_ORDERS,
    google.MERCHANT_FEED,
    google.ANALYTICS_EVENTS,
    gorse.ITEMS,
    gorse.FEEDBACK,
    reviews.AMAZON_REVIEWS_2023,
    reviews.AMAZON_RATINGS_2018,
    reviews.GOODREADS_RATINGS,
    reviews.GOODREADS_BOOKS,
    orders.ONLINE_RETAIL,
    orders.WITH_A_STATUS,
)


class Headings:
    """Finds a description's columns in a header. Brackets count here: `Quantity (- Refund)` is not `Quantity`."""

    def __init__(self, headings: Sequence[str]) -> None:
        self._positions = {_key(heading): k for k, heading in reversed(list(enumerate(headings))) if _key(heading)}

    def position(self, column: Heading) -> int | None:
        return next((self._positions[key] for key in map(_key, column.split("|")) if key in self._positions), None)

    def __contains__(self, column: Heading) -> bool:
        return self.position(column) is not None


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()


def recognise(table: Table, kind: Kind) -> Export | None:
    headings = Headings(table.columns)

    def fits(export: Export) -> bool:
        if export.patterns:
            columns = [(pattern, table.sampled(k)) for k, pattern in enumerate(export.patterns)]
            return not table.is_named and all(
                cells and all(re.fullmatch(pattern, cell) for cell in cells) for pattern, cells in columns
            )
        return all(mark in headings for mark in export.marks) and export.unless not in headings

    return next((export for export in EXPORTS if kind in export.kinds and fits(export)), None)
