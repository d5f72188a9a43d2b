import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.formats.escaping import escaped, unescaped
from app.formats.options import ImportOptions
from app.formats.roles import id_position, interaction_roles
from app.formats.table import open_table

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
def test_known_exports_need_no_options(write, shape):
    kind, header, expected = SHAPES[shape]
    with open_table(write(f"{header}\n{'1,' * header.count(',')}1\n"), "a", kind, ImportOptions()) as table:
        found = {role: table.columns[k] for role, k in interaction_roles(table, kind, ImportOptions(), []).items()}
    roles = ("user", "item", "value", "time", "type", "order", "title")
    assert [found.get(role, "") for role in roles] == expected.split(",")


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
