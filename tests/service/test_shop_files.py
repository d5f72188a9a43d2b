"""A shop's exports of products and orders, loaded together."""

import csv
import io

import pytest

from tests.support import shop_exports


def popularity(data):
    return {result["id"]: result["score"] for result in data.results("/recommendations", n=100)}


def warning(report, words):
    return next((text for text in report["warnings"] if words in text), None)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("products", "orders", "items", "products_listed"),
    [
        (shop_exports.shopify_products(), shop_exports.shopify_orders(), 7, 3),
        (shop_exports.woocommerce_products(), shop_exports.woocommerce_orders(), 11, 4),
    ],
    ids=["Shopify", "WooCommerce"],
)
def test_products_and_orders_key_alike_in_either_order(data, first, products, orders, items, products_listed):
    files = [("items", products), ("events", orders)]
    reports = [data.load(*files[k], event_type="purchase") for k in (first, 1 - first)]
    assert (data.get("")["counts"]["items"], data.get("")["counts"]["events"]) == (items, 4)
    assert len(popularity(data)) == products_listed
    assert not any(warning(report, "other ids") for report in reports)


def test_a_later_export_takes_back_a_refunded_order(data):
    data.load("events", shop_exports.shopify_orders(), event_type="purchase")
    assert sorted(row["price"] for row in data.results("/users/a@example.com/history")) == [10, 12]
    refunded = shop_exports.shopify_orders("refunded", count=2)
    data.load("events", refunded, event_type="purchase", dry_run=True)
    assert popularity(data)["TEE-S"] > 0
    report = data.load("events", refunded, event_type="purchase")
    assert (report["stored"], report["understood"]["undone"]) == (0, 2)
    assert warning(report, "2 stored purchases")
    assert [row["value"] for row in data.results("/users/a@example.com/history")] == [0, 0]
    assert popularity(data)["00123"] > popularity(data).get("TEE-S", 0) == 0
    data.load("events", shop_exports.shopify_orders().replace("partially_refunded", "refunded"), event_type="purchase")
    assert not any(popularity(data).values())


def revenue(data):
    rows = csv.DictReader(io.StringIO(data.send("GET", "/exports/events").text))
    return round(sum(float(row["value"]) * float(row["price"]) for row in rows), 6)


def shopify(status, refunded):
    return (
        "Name,Email,Financial Status,Shipping,Total,Refunded Amount,Created at,Lineitem quantity,Lineitem sku,"
        f"Lineitem price\n#1,a@example.com,{status},5.00,53.00,{refunded},2026-03-01,3,tee,10.00\n#1,,,,,,,1,cap,10.00"
    )


def woocommerce(status, refunded=0, tees=3, later=""):
    head = f"1,{status},2026-03-01,7,40,5,53,{refunded}"
    return (
        "Order Number,Order Status,Order Date,Customer User ID,Order Subtotal Amount,Order Shipping Amount,"
        "Order Total Amount,Order Refund Amount,SKU,Quantity (- Refund),Item Cost\n"
        f"{head},tee,{tees},10\n{head},cap,1,10\n{later and f'2,Completed,{later},8,1,0,1,0,pin,1,1'}"
    )


# The goods cost 40, and 48 with tax.
@pytest.mark.parametrize(
    ("older", "newer", "left"),
    [
        (shopify("paid", "0.00"), shopify("refunded", "53.00"), 0),
        (shopify("paid", "0.00"), shopify("partially_refunded", "48.00"), 0),
        (shopify("paid", "0.00"), shopify("partially_refunded", "5.00"), 40),
        (shopify("partially_refunded", "12.00"), shopify("partially_refunded", '"24,00 €"'), 20),
        (woocommerce("Completed"), woocommerce("Completed", 12, tees=2), 30),
        (woocommerce("Completed", 12, tees=2), woocommerce("Completed", 18, tees=2), 25),
        (woocommerce("Processing"), woocommerce("Cancelled"), 0),
        (woocommerce("Failed"), woocommerce("Completed", later="2026-03-02"), 41),
    ],
    ids=["all", "goods", "shipping", "more", "a unit", "a unit and money", "cancelled", "paid after all"],
)
@pytest.mark.parametrize("step", [1, -1])
def test_exports_give_the_same_revenue_in_any_order(data, older, newer, left, step):
    for export in [older, newer][::step]:
        data.load("events", export, event_type="purchase")
    assert revenue(data) == left
    data.load("events", older, event_type="purchase")
    assert revenue(data) == left


def test_a_cancellation_ends_with_a_newer_export_and_a_refund_with_its_undo(data):
    data.load("events", woocommerce("Cancelled"), event_type="purchase")
    data.load("events", woocommerce("Completed", later="2026-03-02"), event_type="purchase")
    assert revenue(data) == 41
    data.load("events", woocommerce("Refunded", 53), event_type="purchase")
    assert warning(data.load("events", woocommerce("Completed", later="2026-03-03"), event_type="purchase"), "stay so")
    data.call("DELETE", f"/imports/{data.ids('/imports')[1]}")
    assert not data.load("events", woocommerce("Completed", later="2026-03-03"), event_type="purchase")["warnings"]
    assert revenue(data) == 41


def test_variants_set_the_product_attribute_but_do_not_override_it(data):
    assert warning(data.load("items", shop_exports.shopify_products()), "is now 'Handle'")
    assert data.get("")["product_attribute"] == "Handle"
    data.call("PUT", "", {"product_attribute": "Vendor"})
    assert warning(data.load("items", shop_exports.shopify_products()), "stays 'Vendor'")
    assert data.get("")["product_attribute"] == "Vendor"


def test_a_shops_export_leaves_an_item_hidden_that_its_owner_hid(data):
    data.load("items", shop_exports.shopify_products())
    data.call("PATCH", "/items/Poster", {"hidden": True})
    data.load("items", shop_exports.shopify_products())
    assert "Poster" not in popularity(data)


def test_a_file_whose_ids_match_nothing_is_reported(data):
    catalog = "id,title,colour\n" + "".join(f"{k},Lamp {k},red\n" for k in range(10))
    events = "user,item\nann,sku-1\nbob,sku-2\n"
    assert not warning(data.load("events", events), "other ids")
    assert "None of the file's 10 item ids" in warning(data.load("items", catalog), "id_column")
    assert warning(data.load("events", events.replace("sku", "ean"), dry_run=True), "item_column")
    assert not warning(data.load("events", events.replace("sku-1", "1")), "other ids")
    assert not warning(data.load("items", "id,title\nnew-1,Desk\nnew-2,Chair\n"), "other ids")
