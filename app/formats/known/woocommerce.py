"""WooCommerce's own export of products, and the orders that the plugin Advanced Order Export writes.

Both files key a product by its SKU, or else by its name. A variation with no SKU is sold under its parent's.
"""

from dataclasses import replace

import polars as pl

from app.formats.known.description import (
    HAS_CHILDREN,
    Export,
    Inheritance,
    PartialRefunds,
    Undone,
    cell,
    is_one_of,
    parents_cell,
)
from app.formats.known.orders import undone_by

_TEXTS = ("Description", "Short description")
# The column `Parent` names a product by its SKU, or else in this form.
_by_id = "id:" + cell("ID")
_parents_sku = pl.coalesce(parents_cell("SKU"), pl.when(~cell("Parent").str.starts_with("id:")).then("Parent"))


def _is_off_the_shop(published: pl.Expr, visibility: pl.Expr) -> pl.Expr:
    """`Published` is -1 for a draft, 0 for a private product and 2 for one that awaits review."""
    return is_one_of(published, "-1", "0", "2", "false") | is_one_of(visibility, "hidden")


PRODUCTS = Export(
    "WooCommerce products",
    ("items",),
    marks=("SKU", "Name", "Type|Published|Parent", "Visibility in catalog|Regular price|Backorders allowed?"),
    unless="item_id",
    roles={"id": "SKU"},
    types={"Parent": "id", "GTIN, UPC, EAN, or ISBN": "id"},
    cleaned={
        # Line breaks are written as a backslash and an n.
        **{text: cell(text).str.replace_many([r"\\n", r"\n"], [r"\n", "\n"]) for text in _TEXTS},
        "Published": cell("Published").str.strip_prefix("'"),
        "In stock?": cell("In stock?").replace("backorder", "1"),
    },
    inheritance=Inheritance(
        cell("Parent"),
        (cell("SKU"), _by_id),
        r"(short )?description|categories|tags|brands|images|(weight|length|width|height) .*",
    ),
    derived={
        "Name": pl.coalesce(
            pl.when(cell("SKU").is_null() & _parents_sku.is_not_null()).then(parents_cell("Name")), "Name"
        ),
        # A parent is one product with its variations, so that a view of its page counts for them.
        "Parent": pl.coalesce(_parents_sku, "Parent", pl.when(HAS_CHILDREN).then(pl.coalesce("SKU", _by_id))),
    },
    fallbacks={"id": pl.coalesce(_parents_sku, "Name")},
    states={
        "withdrawn": _is_off_the_shop(cell("Published"), cell("Visibility in catalog"))
        | _is_off_the_shop(parents_cell("Published"), parents_cell("Visibility in catalog"))
        | is_one_of(cell("In stock?"), "0")
        | is_one_of(cell("Type"), "grouped")
        | cell(HAS_CHILDREN)
    },
    product="Parent",
)

_NUMBER = "Order Number|Order ID"
_USER = "User ID|Customer ID|Customer Email|Email (Billing)|Customer User Email|Customer User ID"
_NET_QUANTITY = "Quantity (- Refund)"

ORDERS = Export(
    "WooCommerce orders",
    ("events",),
    marks=(
        _NUMBER,
        "Item Name|Product Name|SKU",
        f"{_NET_QUANTITY}|Customer User ID|Email (Billing)|Order Total Amount",
    ),
    # `Item #` counts the lines of an order, and `Item ID` is the id of a line.
    roles={
        "order": _NUMBER,
        "user": _USER,
        "item": "SKU|Product Id",
        "value": f"{_NET_QUANTITY}|Quantity",
        "time": "Order Date",
        "price": "Item Cost",
        "title": "Item Name|Product Name",
    },
    repeated=_NUMBER,
    # Customer 0 stands for any guest.
    cleaned={user: cell(user).replace("0", None) for user in (_USER, "Customer User ID")},
    inheritance=Inheritance(
        cell(_NUMBER), (cell(_NUMBER),), r"order (status|date)|user.id|customer.*(id|email)|email.*"
    ),
    fallbacks={"item": cell("Product Name|Item Name")},
    undone=pl.max_horizontal(
        undone_by(cell("Order Status")), Undone.REFUNDED.where(is_one_of(cell(_NET_QUANTITY), "0"))
    ),
    partial_refunds=PartialRefunds(
        "Order Refund Amount", "Order Total Amount", "Order Shipping Amount", "Order Subtotal Amount", _NET_QUANTITY
    ),
)
# The plugin lets its user choose the columns. These few may also meet by chance, so an item's own id rules them out.
FEW_COLUMNS_OF_ORDERS = replace(ORDERS, marks=("Order Number", "SKU", "Item Name"), unless="item_id")
