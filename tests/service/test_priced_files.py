"""Prices, lists and event ids in imports and exports."""

import pytest

from app.service.data import imports
from tests.service.test_event_fields import LINE, LIST, NOON, OTHER_LIST, VIEW, shown
from tests.support.client import Dataset


def load(data, columns, *cells, **options):
    """Ann orders one item for each of `cells`. Returns the report, and the items' prices."""
    lines = [f"order_id,user_id,item_id,{columns}", *(f"o1,ann,i{k},{own}" for k, own in enumerate(cells))]
    report = data.load("events", "\n".join(lines), event_type="purchase", **options)
    prices = dict(shown(data, "item price"))
    return report, [prices[f"i{k}"] for k in range(len(cells))]


def test_prices_are_read_as_people_write_them_and_an_odd_one_costs_only_its_cell(data):
    written = {"£4.50": 4.5, '"1.234,50"': 1234.5, "15.00 USD": 15, '"R$ 4,90"': 4.9, "EUR 7": 7, "$3 CAD": 3, "0": 0}
    written |= dict.fromkeys(["", "N/A", "ask us", "1e300", "10%"])
    report, prices = load(data, "price", *written)
    assert prices == list(written.values())
    assert "3 of the cells hold no price, such as 'ask us' on line 11" in report["warnings"][0]


@pytest.mark.parametrize(
    ("columns", "cells", "options", "price"),
    [
        ("Total,Discount,Lineitem price,Lineitem compare at price", "90,1,5,8", {}, 5),
        ("Item Cost,Order Total Amount", "5,90", {}, 5),
        ("Price,UnitPrice", "10,5", {}, 5),
        ("Quantity,Line total", "4,10", {}, 2.5),
        ("Quantity,Line total", "0,10", {}, None),
        ("Total,Amount,Total price,Price (total),Discount", "9,9,9,9,1", {}, None),
        ("Price (net),Price (gross)", "5,6", {}, None),
        ("Price (net),Price (gross)", "5,6", {"price_column": "Price (gross)"}, 6),
        ("Price,Line total", "5,5", {"price_column": "none"}, None),
        ("Price", "5", {"value_column": "Price"}, None),
    ],
)
def test_only_the_price_of_a_unit_is_taken(data, columns, cells, options, price):
    assert load(data, columns, cells, **options)[1] == [price]


def test_a_return_has_a_positive_price_and_a_discount_a_negative_one(data):
    cells = ["purchase,-2,5", "purchase,-2,-5", "refund,1,(5.00)", "purchase,1,-5"]
    assert load(data, "type,quantity,price", *cells)[1] == [5, 5, 5, -5]


def test_a_price_with_two_readings_is_not_guessed(data):
    report, prices = load(data, "price", '"1,250"', "3")
    assert (prices, "Set decimal" in report["warnings"][0]) == ([None, None], True)
    assert load(data, "price", '"1,250"', "3", decimal="point")[1] == [1250, 3]


def test_a_nightly_export_completes_the_live_events(data):
    data.events(LINE | {"id": "a", "list_id": LIST}, VIEW | {"id": "v"})
    text = (
        "event_id,order_id,user_id,item_id,type,time,quantity,price,item_list_id\n"
        f"a,o1,ann,lamp,purchase,{NOON},1,10,{OTHER_LIST}\nb,o1,ann,lamp,purchase,{NOON},3,2,\n"
        f"v,,ann,lamp,view,{NOON},,,\n"
    )
    for _ in range(2):
        report = data.load("events", text)
        assert [report[name] for name in ("read", "stored", "merged", "duplicates")] == [3, 1, 2, 1]
        assert shown(data) == [(1, None, None), (4, 4, LIST)]


def test_a_large_dry_run_foresees_duplicates(data, monkeypatch):
    monkeypatch.setattr(imports, "SNAPSHOT_FROM_ROWS", 0)
    data.events(VIEW | {"id": 1})
    text = "event_id,user_id,item_id,type\n" + "".join(f"{k},ann,lamp,view\n" for k in (1, 2, 2, 3))
    for dry_run in (True, False):
        report = data.load("events", text, dry_run=dry_run)
        assert (report["stored"], report["duplicates"]) == (1, 2)
    assert shown(data, "value") == [(1,), (2,)]


def test_an_event_id_that_users_share_drops_no_rows(data):
    rows = [f"7,{user},lamp,2024-05-0{day}" for user in ("ann", "bob") for day in (1, 2)]
    report = data.load("events", "\n".join(["event_id,user_id,item_id,date", *rows]))
    assert (report["stored"], report["understood"]["ignored"]) == (4, ["event_id"])


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_exports_have_the_columns_that_are_in_use_and_import_to_the_same_data(data, format):
    def exported(source, kind, format=format):
        return source.send("GET", f"/exports/{kind}", format=format).content

    data.events(VIEW)
    assert exported(data, "events", "csv").startswith(b"user_id,item_id,type,value,timestamp,order\n")
    # Enough rows for PostgreSQL to take them by COPY.
    lines = [LINE | {"order": k, "price": k / 8 or None, "list_id": LIST if k % 2 else None} for k in range(1001)]
    data.events(*lines, *(VIEW | {"time": NOON, "id": k} for k in range(2)))
    data.rate("ann", "desk", 4, list_id="1234567890123456")
    assert exported(data, "events", "csv").startswith(b"user_id,item_id,type,value,timestamp,order,price,list_id\n")
    copy = Dataset(data.client, f"{data.name}-copy")
    for kind in ("events", "ratings"):
        assert copy.load(kind, exported(data, kind))["warnings"] == []
        assert exported(copy, kind, "csv") == exported(data, kind, "csv")
    assert shown(copy)[:3] == [(4, None, "1234567890123456"), (1, 125, None), (1, 124.875, LIST)]
