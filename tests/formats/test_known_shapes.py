import csv
import io
import json
import re

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.formats import batching
from app.formats.escaping import escaped, unescaped
from app.formats.options import ImportOptions
from app.formats.tables.roles import id_position
from app.formats.tables.table import open_table
from tests.support import shop_exports

# The kind, the header, and the columns of the user, the item, the value, the time, the type, the order and the title.
SHAPES = {
    "Amazon 2018": (
        "ratings",
        "overall,vote,reviewTime,reviewerID,asin,reviewerName,reviewText,summary,unixReviewTime",
        "reviewerID,asin,overall,unixReviewTime,,,",
    ),
    "Amazon 2023": (
        "ratings",
        "rating,title,text,asin,parent_asin,user_id,timestamp",
        "user_id,parent_asin,rating,timestamp,,,",
    ),
    "Personalize": (
        "events",
        "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE,EVENT_VALUE",
        "USER_ID,ITEM_ID,EVENT_VALUE,TIMESTAMP,EVENT_TYPE,,",
    ),
    "Gorse": ("events", "feedback_type,user_id,item_id,time_stamp", "user_id,item_id,,time_stamp,feedback_type,,"),
    "Shopify": (
        "events",
        "Name,Email,Paid at,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Id,Receipt Number",
        "Email,Lineitem sku,Lineitem quantity,Created at,,Name,Lineitem name",
    ),
    "WooCommerce": (
        "events",
        "Order Number,Order Date,Email (Billing),SKU,Item #,Item Name,Quantity (- Refund)",
        "Email (Billing),SKU,Quantity (- Refund),Order Date,,Order Number,Item Name",
    ),
    "online retail": (
        "events",
        "Invoice,StockCode,Description,Quantity,InvoiceDate,Price,Customer ID",
        "Customer ID,StockCode,Quantity,InvoiceDate,,Invoice,Description",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_known_exports_need_no_options(interactions, shape):
    kind, header, expected = SHAPES[shape]
    cells = ["1700000000" if re.search("(?i)time|date| at", name) else "1" for name in header.split(",")]
    found = interactions(f"{header}\n{','.join(cells)}\n", kind)[1].understood["columns"]
    roles = ("user", "item", "value", "time", "type", "order", "title")
    assert [found.get(role, "") for role in roles] == expected.split(",")


@pytest.mark.parametrize("newer", [False, True])
@pytest.mark.parametrize("batch_bytes", [batching.BATCH_BYTES, 2000])
def test_shopifys_variants_inherit_from_their_product(records, monkeypatch, newer, batch_bytes):
    monkeypatch.setattr(batching, "BATCH_BYTES", batch_bytes)
    rows, report = records(shop_exports.shopify_products(newer))
    withdrawn = {id for id in rows.attributes if rows.states[id]["withdrawn"]}
    assert set(rows.attributes) - withdrawn == {"TEE-S", "Tee - M / Red", "00123", "Poster"}
    assert withdrawn == {"CAP-S", "CAP-M", "TEE-L"}
    variant = rows.attributes["Tee - M / Red"]
    assert (variant["title"], variant["Vendor"], variant["Tags"]) == ("Tee", "Acme", ["new", "summer"])
    assert (variant["Price" if newer else "Variant Price"], rows.attributes["00123"]["title"]) == (12, "Mug")
    assert (report.rejected, report.understood["passed_over"]) == (0, 3)
    assert report.product_attribute == ("URL handle" if newer else "Handle")


def test_shopifys_orders_are_keyed_as_its_products(interactions):
    rows, report = interactions(shop_exports.shopify_orders(), "events", show="user item value order")
    assert rows == [
        ("a@example.com", "TEE-S", 2, "#1"),
        ("a@example.com", "Tee - M / Red", 1, "#1"),
        (None, "00123", 1, "#2"),
        (None, "Poster", 1, "#2"),
    ]
    assert [each[:2] for each in report.refunds] == [("#3", "TEE-S"), ("#3", "00123"), ("#4", "CAP-S")]


def test_woocommerces_variations_inherit_and_their_parent_is_not_listed(records, interactions):
    rows, report = records(shop_exports.woocommerce_products())
    listed = {id for id in rows.attributes if not rows.states[id]["withdrawn"]}
    assert listed == {"tee-red", "tee-blue", "hoodie", "Cap - Red", "Poster"}
    assert set(rows.attributes) - listed == {"tee", "Cap", "secret", "secret-s", "draft", "gone"}
    red, hoodie = rows.attributes["tee-red"], rows.attributes["hoodie"]
    assert (red["Categories"], red["Parent"], rows.attributes["tee"]["Parent"]) == (["Tops", "Sale"], "tee", "tee")
    assert (hoodie["title"], hoodie["Regular price"], hoodie["Description"]) == ("Hoodie", 40, "Warm.\nSoft.")
    assert report.product_attribute == "Parent"
    lines, report = interactions(shop_exports.woocommerce_orders(), "events", show="user item order")
    assert lines == [("7", "tee-red", "1"), ("7", "Cap - Red", "1"), (None, "hoodie", "2"), (None, "Poster", "2")]
    assert [each[:2] for each in report.refunds] == [("2", "tee-blue"), ("3", "hoodie"), ("4", "hoodie")]


def test_options_win_over_a_description(records, interactions):
    assert list(records(shop_exports.woocommerce_products(), id_column="ID")[0].attributes)[:3] == ["11", "10", "12"]
    orders = shop_exports.shopify_orders()
    assert interactions(orders, "events", show="item", item_column="Lineitem name")[0][0] == "Tee - S / Red"
    for options in ({"event_type": "refund"}, {"known_export": False, "order_column": "Name"}):
        assert interactions(orders, "events", **options)[1].refunds == []
    rows, _ = records("ItemId,IsHidden,Labels,hidden\na,true,x,false\n")
    assert rows.states["a"] == {"hidden": False}


def test_any_order_with_a_status_may_be_undone(interactions):
    content = "order_id,user_id,item_id,status\n1,a,x,delivered\n2,a,y,Canceled\n3,a,z,wc-failed\n"
    assert interactions(content, "events", show="item")[0] == ["x"]
    typed = "order_id,user_id,item_id,status,type\n1,a,x,refunded,refund\n"
    assert interactions(typed, "events", show="type")[0] == ["refund"]


def test_google_analytics_events_are_read_nested_or_flat(interactions):
    def event(name, user, order, *items):
        items = [{"item_id": id, "item_name": "(not set)", "price": 9.5, "quantity": count} for id, count in items]
        own = {"event_date": "20260301", "event_timestamp": "1772359200000000", "event_name": name, "user_id": user}
        return own | {"user_pseudo_id": "1.2", "ecommerce": {"transaction_id": order}, "items": items}

    events = [
        event("session_start", None, None),
        event("view_item", None, "(not set)", ("a", None), ("(not set)", None)),
        event("purchase", "ann", "T1", ("a", 2), ("b", 1)),
    ]
    flat = io.StringIO()
    lines = [each | each["ecommerce"] | item for each in events for item in each["items"] or [{}]]
    writer = csv.DictWriter(
        flat, [name for name in lines[-1] if name not in ("items", "ecommerce")], extrasaction="ignore"
    )
    writer.writeheader()
    writer.writerows(lines)
    for content in ("\n".join(map(json.dumps, events)), flat.getvalue()):
        rows, report = interactions(content, "events", show="user item value order")
        assert rows == [("1.2", "a", 1, None), ("ann", "a", 2, "T1"), ("ann", "b", 1, "T1")]
        assert (report.rejected, report.understood["passed_over"], report.understood["columns"]["price"][:5]) == (
            0,
            2,
            "price",
        )


def test_gorses_hidden_items_and_feedback_with_no_value(records, interactions):
    rows, _ = records("item_id,is_hidden,categories,time_stamp,labels,description\n1,false,x|y,,,\n2,true,,,,\n")
    assert [rows.states[id]["hidden"] for id in "12"] == [False, True]
    feedback = [{"FeedbackType": "read", "UserId": "u", "ItemId": f"i{value}", "Value": value} for value in (0, 3)]
    assert interactions("\n".join(map(json.dumps, feedback)), "events", show="value")[0] == [1, 3]


def test_a_merchant_feed_has_variants_and_stock(records):
    feed = "id\ttitle\tavailability\tgoogle_product_category\titem_group_id\n"
    rows, report = records(feed + "a\tTee\tin_stock\t212\t7\nb\tTee\tout of stock\t212\t7\nc\tMug\tpreorder\t2169\t\n")
    assert [rows.states[id]["withdrawn"] for id in "abc"] == [False, True, False]
    assert (rows.types["google_product_category"], report.product_attribute) == ("category", "item_group_id")


def test_a_goodreads_library_has_unrated_books_and_isbns_as_formulas(records, interactions):
    content = (
        "user,Book Id,Title,ISBN,My Rating,Average Rating,Date Read,Date Added,Exclusive Shelf\n"
        'me,1,A,"=""0439023483""",5,4.3,,2024/01/01,read\nme,2,B,"=""""",0,4.0,,2024/02/01,to-read\n'
    )
    assert interactions(content, show="item time")[0] == [("1", "2024-01-01T00:00:00Z")]
    rows, _ = records(content)
    assert [rows.attributes[id]["ISBN"] for id in "12"] == ["0439023483", None]


@pytest.mark.parametrize(("order", "users"), [("Order Number", [None, "7", None]), ("order_id", ["0", "7", "0"])])
def test_woocommerces_guests_are_not_one_customer(interactions, order, users):
    content = f"{order},Customer ID,SKU,Item Name\n1,0,a,Lamp\n2,7,a,Lamp\n3,0,b,Desk\n"
    assert interactions(content, "events", show="user", event_type="purchase")[0] == users


def test_amazon_ratings_without_a_header_may_have_the_item_first(interactions):
    for ids in ("0001713353,A1C6M8LCIX4M6M", "A1C6M8LCIX4M6M,0001713353"):
        assert interactions(f"{ids},5.0,1123804800\n")[0] == [("A1C6M8LCIX4M6M", "0001713353", 5)]


@pytest.mark.parametrize(
    "content",
    [
        "{'asin': 'B1', 'title': 'Lamp', 'categories': [['Home', 'Light']], 'salesRank': {'Home': 5}}\n",
        '{"title": "Lamp", "images": [{"thumb": "a"}], "details": {"a": 1}, "parent_asin": "B1"}\n',
        '{"ItemId": "B1", "IsHidden": false, "Categories": ["a"], "Labels": null, "Comment": ""}\n',
        "item_id:token\tclass:token_seq\nB1\tHome Light\n",
    ],
)
def test_known_files_of_items_have_their_ids_found(write, content):
    with open_table(write(content), "a", "items", ImportOptions()) as table:
        assert table.sampled(id_position(table, "items", ImportOptions())) == ["B1"]


TEXT = st.text('a,;|"\\ \t\r\n\x1b\ufeffé+', min_size=1, max_size=8) | st.sampled_from(["Total", "+AGEAYgBj-", "~{"])


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(TEXT, st.none() | TEXT), min_size=1, max_size=6))
def test_our_own_export_is_read_whatever_its_cells_hold(write, rows):
    frame = pl.DataFrame(rows, {"item_id": pl.String, "title": pl.String}, orient="row")
    with open_table(write(frame.select(escaped(pl.all())).write_csv()), "a", "items", ImportOptions()) as table:
        read = pl.concat(table.batches({"id": 0, "title": 1}, lambda _: None))
    assert read.select(unescaped(pl.col("id", "title")), "fault").rows() == [(*row, None) for row in rows]


@pytest.mark.parametrize("column", ["items.item_name", "item_name"])
def test_google_analytics_items_may_be_keyed_by_name_and_count_once(interactions, column):
    items = [{"item_id": "1", "item_name": "Tea", "quantity": 2}, {"item_id": "2", "item_name": "Cup", "quantity": 1}]
    events = [{"event_name": "purchase", "user_pseudo_id": user, "items": items} for user in "ab"]
    rows, _ = interactions("\n".join(map(json.dumps, events)), "events", item_column=column)
    assert rows == [("a", "Tea", 2), ("a", "Cup", 1), ("b", "Tea", 2), ("b", "Cup", 1)]


@pytest.mark.parametrize("no_items", [{}, {"items": []}])
def test_google_analytics_items_may_first_come_after_many_events(interactions, no_items):
    events = [{"event_name": "page_view", "user_pseudo_id": "a"} | no_items] * 150
    order = {"transaction_id": "T1"}
    events.append(
        {"event_name": "purchase", "user_pseudo_id": "a", "items": [{"item_id": "x"}, {"item_id": "y"}]}
        | {"ecommerce": order, "event_params": [{"key": "transaction_id", "value": {"string_value": "T1"}}]}
    )
    rows, _ = interactions("\n".join(map(json.dumps, events)), "events", show="item order")
    assert rows == [("x", "T1"), ("y", "T1")]


@pytest.mark.parametrize(
    "kind, header, row, also_read",
    [
        (
            "events",
            "Name,Email,Lineitem sku,Lineitem quantity,Financial Status,Cancelled at,Refunded Amount,Shipping",
            "#1,a@example.com,A1,1,paid,,0,3",
            ["Financial Status", "Cancelled at", "Refunded Amount", "Shipping"],
        ),
        (
            "events",
            "Order Number,Email (Billing),SKU,Order Status,Order Refund Amount,Order Shipping Amount",
            "1,a@example.com,A1,completed,0,3",
            ["Order Status", "Order Refund Amount", "Order Shipping Amount"],
        ),
        ("events", "order_id,user_id,item_id,status", "1,ann,A1,paid", ["status"]),
        ("ratings", "Book Id,My Rating,Date Read,Date Added", "7,4,,2024/03/25", ["Date Added"]),
    ],
)
def test_a_column_that_a_rule_reads_is_not_reported_as_ignored(interactions, kind, header, row, also_read):
    options = {"user": "ann"} if kind == "ratings" else {"event_type": "purchase"}
    understood = interactions(f"{header},Remark\n{row},none\n", kind, **options)[1].understood
    assert (understood["also_read"], understood["ignored"]) == (also_read, ["Remark"])
