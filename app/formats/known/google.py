"""Google Merchant Center's feeds of products, and the events that Google Analytics 4 exports to BigQuery."""

import polars as pl

from app.formats.known.description import Export, cell, is_one_of

_GROUP = "item_group_id|g:item_group_id"
_AVAILABILITY = "availability|g:availability"

MERCHANT_FEED = Export(
    "Google Merchant feed",
    ("items",),
    marks=("id|g:id", f"image_link|g:image_link|google_product_category|{_GROUP}", f"{_AVAILABILITY}|{_GROUP}"),
    unless="item_id",
    roles={"id": "id|g:id"},
    # A category may be given by its number in Google's taxonomy.
    types={_GROUP: "id", "gtin": "id", "mpn": "id", "google_product_category": "category", "size": "category"},
    states={"withdrawn": is_one_of(cell(_AVAILABILITY), "out_of_stock", "out of stock")},
    product=_GROUP,
)

_ITEM = "item_id|items.item_id|item_id (items)"
_NAME = "item_name|items.item_name|item_name (items)"
_QUANTITY = "quantity|items.quantity|quantity (items)|item_quantity"
_ORDER = "transaction_id|ecommerce.transaction_id|transaction_id (ecommerce)"


def _if_set(cells: pl.Expr) -> pl.Expr:
    return pl.when(~is_one_of(cells, "(not set)", "null", "")).then(cells)


# As it is exported, with a list of `items` that `NestedColumns` makes into rows, or flattened by a query.
ANALYTICS_EVENTS = Export(
    "Google Analytics 4",
    ("events",),
    marks=("event_name", "user_pseudo_id|event_timestamp", f"{_ITEM}|items"),
    roles={
        "item": _ITEM,
        "type": "event_name",
        "time": "event_timestamp",
        "order": _ORDER,
        "value": _QUANTITY,
        "price": "price|items.price|price (items)|item_price",
        "title": _NAME,
    },
    cleaned={
        column: _if_set(cell(column)) for column in ("user_id", "user_pseudo_id", _ITEM, _ORDER, _NAME, _QUANTITY)
    },
    # `NestedColumns` leaves this key out where `event_params` has one of the same name.
    fallbacks={"order": _if_set(cell("ecommerce").str.json_path_match("$.transaction_id"))},
    # Most events, such as `session_start`, are about no item.
    passed_over=cell(_ITEM).is_null(),
)
