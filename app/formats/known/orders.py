"""Order lines that are of no one shop system."""

import polars as pl

from app.formats.known.description import Export, Undone, cell, is_one_of

_STATUS = "order_status|financial_status|payment_status|status"


def undone_by(status: pl.Expr) -> pl.Expr:
    """The `Undone` that an order's status stands for. WooCommerce's database puts `wc-` before a status."""
    word = status.str.strip_prefix("wc-")
    return pl.max_horizontal(
        Undone.UNPAID.where(is_one_of(word, "failed", "draft", "checkout-draft")),
        Undone.CANCELLED.where(is_one_of(word, "voided", "void", "cancelled", "canceled", "trash")),
        Undone.REFUNDED.where(is_one_of(word, "refunded")),
    )


ONLINE_RETAIL = Export(
    "Online retail",
    ("events",),
    marks=("StockCode", "Description"),
    roles={"item": "item_id|StockCode", "title": "Description"},
    undone=undone_by(cell(_STATUS)),
)

WITH_A_STATUS = Export(
    "orders with a status",
    ("events",),
    marks=("order_id|order_number|order_no|order", _STATUS),
    # Where each row has a type, a refund is an event of its own.
    unless="event_type|event_name|event|action|type",
    undone=pl.max_horizontal(undone_by(cell(status)) for status in _STATUS.split("|")),
)
