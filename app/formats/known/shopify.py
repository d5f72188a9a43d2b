"""Shopify's exports of products, under their older and newer headings, and of orders.

Both files key a variant by its SKU, or else by the name that an order line gives it, such as `Tee - Red / M`.
"""

import polars as pl

from app.formats.known.description import Export, Heading, Inheritance, PartialRefunds, Undone, cell, is_one_of

HANDLE = "Handle|URL handle"
SKU = "Variant SKU|SKU"
BARCODE = "Variant Barcode|Variant Barcodes|Barcode|Barcodes"
OPTIONS = ("Option1 Value", "Option2 Value", "Option3 Value")


def _without_apostrophe(column: Heading) -> pl.Expr:
    """Shopify puts one before digits, so that a spreadsheet keeps their leading zeros."""
    return cell(column).str.replace(r"^'(\d)", "${1}")


_options = pl.concat_str(map(cell, OPTIONS), separator=" / ", ignore_nulls=True)
_line_name = (
    pl.when(is_one_of(_options, "", "default title"))
    .then(cell("Title"))
    .otherwise(pl.concat_str(cell("Title"), _options, separator=" - "))
)
_is_sold_out = (
    cell("Variant Inventory Tracker|Inventory tracker").is_not_null()
    & is_one_of(cell("Variant Inventory Policy|Continue selling when out of stock"), "deny")
    & (cell("Variant Inventory Qty|Inventory quantity").cast(pl.Float64, strict=False) <= 0)
)

PRODUCTS = Export(
    "Shopify products",
    ("items",),
    marks=(HANDLE, "Variant SKU|Variant Price|Option1 Value|Body (HTML)|Published on online store"),
    unless="item_id",
    roles={"id": SKU},
    types={HANDLE: "id", BARCODE: "id", "Body (HTML)": "text", **dict.fromkeys(OPTIONS, "category")},
    cleaned={
        SKU: _without_apostrophe(SKU),
        BARCODE: _without_apostrophe(BARCODE),
        # This is kept apart, since the title is about to be inherited.
        "is variant": pl.coalesce("Title", SKU, OPTIONS[0], "Variant Price|Price"),
    },
    inheritance=Inheritance(
        cell(HANDLE),
        (cell(HANDLE),),
        r"title|body.*|description|vendor|.*category|(.*product )?type|tags|published.*|status|gift card|seo .*"
        r"|option\d (name|linked ?to)|image src|product image url|collection|.*product\.metafields\..*",
    ),
    fallbacks={"id": _line_name},
    passed_over=cell("is variant").is_null(),
    states={
        "withdrawn": is_one_of(cell("Status"), "draft", "archived", "unlisted")
        | is_one_of(cell("Published|Published on online store"), "false")
        | _is_sold_out
    },
    product=HANDLE,
)

ORDERS = Export(
    "Shopify orders",
    ("events",),
    marks=("Name", "Lineitem sku|Lineitem name", "Lineitem quantity|Lineitem price|Financial Status"),
    unless="item_id",
    # `Name` is the order's, such as #1001. `Id` is blank on all but the first line of an order.
    roles={
        "order": "Name",
        "item": "Lineitem sku",
        "value": "Lineitem quantity",
        "time": "Created at",
        "title": "Lineitem name",
    },
    cleaned={"Lineitem sku": _without_apostrophe("Lineitem sku")},
    inheritance=Inheritance(
        cell("Name"), (cell("Name"),), "email|customer id|created at|financial status|cancell?ed at"
    ),
    fallbacks={"item": cell("Lineitem name")},
    # Shopify cannot take a cancellation back, so that is as final as a refund.
    undone=pl.max_horizontal(
        Undone.CANCELLED.where(is_one_of(cell("Financial Status"), "voided", "expired")),
        Undone.REFUNDED.where(is_one_of(cell("Financial Status"), "refunded")),
        Undone.REFUNDED.where(cell("Cancelled at|Canceled at").is_not_null()),
    ),
    partial_refunds=PartialRefunds("Refunded Amount", "Total", "Shipping", "Subtotal"),
)
