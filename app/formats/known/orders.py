"""Order lines that are of no one shop system."""

import polars as pl

from app.formats.known.description import Export, cell, is_one_of

_STATUS = "order_status|financial_status|payment_status|status"


def is_undone(status: pl.Expr) -> pl.Expr:
    """WooCommerce's database puts `wc-` before a status."""
    words = ("refunded", "voided", "void", "cancelled", "canceled", "failed", "draft", "checkout-draft", "trash")
    return is_one_of(status.str.strip_prefix("wc-"), *words)


ONLINE_RETAIL = Export(
    "Online retail",
    ("events",),
    marks=("StockCode", "Description"),
    roles={"item": "item_id|StockCode", "title": "Description"},
    undone=is_undone(cell(_STATUS)),
)

WITH_A_STATUS = Export(
    "orders with a status",
    ("events",),
    marks=("order_id|order_number|order_no|order", _STATUS),
    # Where each row has a type, a refund is an event of its own.
    unless="event_type|event_name|event|action|type",
    undone=pl.any_horizontal(is_undone(cell(status)) for status in _STATUS.split("|")),
)
