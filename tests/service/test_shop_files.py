"""A shop's exports of products and orders, loaded together."""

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
    assert popularity(data)["TEE-S"] > popularity(data).get("00123", 0) == 0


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
