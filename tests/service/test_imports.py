"""A shop's routine: a product feed and overlapping exports of orders."""

import pytest

from app.service.data import imports

FEED = "sku,name,price\n"
ORDERS = "Invoice,StockCode,Description,Quantity,InvoiceDate,CustomerID\n"


def test_a_feed_withdraws_what_it_lacks_and_brings_back_what_returns(data):
    def feed(rows, **options):
        result = data.load("items", FEED + rows, mode="snapshot", **options)
        return result["withdrawn"], result["restored"], sorted(data.top("anyone"))

    assert feed("a,A,1\nb,B,2\nc,C,3\nd,D,4") == (0, 0, list("abcd"))
    assert feed("a,A,1\nb,B,2\nd,D,4", dry_run=True) == (1, 0, list("abcd"))
    assert feed("a,A,1\nb,B,dear\nd,D,4") == (1, 0, list("abd"))
    data.load("items", "sku,color\nc,red\na,blue")
    data.events({"user": "u", "item": "c", "type": "purchase"})
    assert sorted(data.top("anyone")) == list("abd")
    assert feed("a,A,\nb,B,2\nc,C,3") == (1, 1, list("abc"))
    assert data.get("/items/a")["attributes"] == {"title": "A", "color": "blue"}
    assert "force=true" in data.refusal(
        409, "POST", "/imports", FEED + "z,Z,1\na,A,9", kind="items", mode="snapshot", wait=True
    )
    assert (data.get()["counts"]["items"], "price" in data.get("/items/a")["attributes"]) == (4, False)
    assert feed("z,Z,1", force=True) == (3, 0, ["z"])


def test_overlapping_orders_count_once_give_titles_and_can_be_taken_back(data):
    data.call("PUT", "/items/cup", {"attributes": {"title": "Fine Cup"}})
    monday = "1,tea,GREEN TEA,2,2024-05-06,7\n1,cup,CUP,1,2024-05-06,7\n2,tea,damaged,1,2024-05-06,\n"
    result = data.load("events", ORDERS + monday + "3,tea,GREEN TEA,1,2024-05-06,8", event_type="purchase")
    assert (result["titled"], result["understood"]["anonymous_rows"]) == (1, 1)
    assert [item["title"] for item in data.results("/items")] == ["Fine Cup", "GREEN TEA"]
    result = data.load("events", ORDERS + monday + "4,cup,CUP,1,2094-05-07,7", event_type="purchase")
    assert (result["stored"], result["replaced"], "future" in result["warnings"][0]) == (4, 3, True)
    assert data.call("DELETE", "/events", order="4") == {"deleted": 1}
    assert data.get()["counts"] == {"users": 2, "items": 2, "ratings": 0, "events": 4}


def test_tags_one_to_a_row_and_types_in_headings(data):
    data.load("items", "userId,movieId,tag,timestamp\n1,7,Dark,1\n2,7,funny,2\n3,7,Funny,3")
    data.load("items", "id,size:category,expires_at\n7,42,2020-01-01")
    item = data.get("/items/7")
    assert (item["attributes"], item["expires_at"]) == (
        {"tags": ["funny", "dark"], "size": "42"},
        "2020-01-01T00:00:00Z",
    )


def test_lists_and_times_as_other_programs_write_them(data):
    data.load(
        "items",
        "item_id:token\tmovie_title:token_seq\tclass:token_seq\tyear:float\n1\tToy Story\tAnimation Comedy\t1995",
    )
    data.load("items", '{"asin": "1", "categories": [["Home", "Light"]], "images": [{"large": "https://x/1.jpg"}]}\n')
    lists = {"class": ["Animation", "Comedy"], "categories": ["Home", "Light"], "images": "https://x/1.jpg"}
    assert data.get("/items/1")["attributes"] == {"title": "Toy Story", "year": 1995, **lists}
    rows = "star,u,1,0,2020-01-01 01:01:01.000000001 +0000 UTC\nstar,u,2,0,0001-01-01T00:00:00Z"
    data.load("events", "feedback_type,user_id,item_id,value,time_stamp\n" + rows)
    assert [(row["value"], row["time"]) for row in data.results("/users/u/history")] == [
        (1, "2020-01-01T01:01:01Z"),
        (1, None),
    ]


def test_the_option_for_the_type_of_events_is_read_as_the_api_reads_a_type(data):
    data.load("events", "user,item\na,x", event_type="Dislike")
    assert data.history("a") == [("x", "dislike", 1)]


def test_orders_that_come_again_under_another_type_are_refused(data):
    orders = "order_id,user,item\n1,a,x"
    assert data.load("events", orders)["warnings"] == data.load("events", orders)["warnings"] == []
    refusal = data.refusal(409, "POST", "/imports", orders, kind="events", event_type="purchase", wait=True)
    assert "Set event_type to 'interaction'" in refusal
    heading, *lines = orders.splitlines()
    typed = "\n".join([f"{heading},type", *(f"{line},{type_}" for line in lines for type_ in ("view", "purchase"))])
    assert "would count again" in data.refusal(409, "POST", "/imports", typed, kind="events", wait=True)
    assert "counts twice" in data.load("events", orders.replace("1", "2"), event_type="purchase")["warnings"][0]


WITH_CHARGES = ORDERS + "".join(
    f"1,{line},1,2024-05-06,7\n" for line in ("101,Tea", "102,Cup", "103,Pot", "P,Postage", "S,Samples")
)
CHARGES = {"P": "Postage", "S": "Samples"}


def test_lines_that_are_no_product_come_in_hidden_and_stay_as_the_user_leaves_them(data):
    result = data.load("events", WITH_CHARGES, event_type="purchase")
    assert (result["hidden"], result["stored"]) == (CHARGES, 5)
    assert "P (Postage), S (Samples)" in result["warnings"][0] and '{"hidden": false}' in result["warnings"][0]
    assert sorted(data.top("anyone")) == ["101", "102", "103"]
    data.call("PATCH", "/items/S", {"hidden": False})
    again = data.load("events", WITH_CHARGES, event_type="purchase")
    assert ("hidden" in again, again["warnings"]) == (False, [])
    assert sorted(data.top("anyone")) == ["101", "102", "103", "S"]


@pytest.mark.parametrize("large_from", [1, 5000])
def test_a_dry_run_names_what_would_be_hidden_but_not_what_the_catalog_holds(data, monkeypatch, large_from):
    monkeypatch.setattr(imports, "SNAPSHOT_FROM_ROWS", large_from)
    data.load("items", "id,title\nS,Samples")
    assert data.load("events", WITH_CHARGES, dry_run=True)["hidden"] == {"P": "Postage"}
    assert data.get()["counts"]["items"] == 1


def test_a_later_file_of_items_shows_what_the_orders_hid_and_nothing_else(data):
    data.load("events", WITH_CHARGES)
    data.call("PATCH", "/items/101", {"hidden": True})
    assert "unhidden" not in data.load("items", "id,hidden\nP,true")
    feed = FEED + "101,Tea,1\nS,Tea samples,2"
    assert data.load("items", feed)["unhidden"] == {"S": "Samples"}
    assert sorted(data.top("anyone")) == ["102", "103", "S"]
    data.call("PATCH", "/items/S", {"hidden": True})
    data.load("items", feed)
    assert sorted(data.top("anyone")) == ["102", "103"]


def test_a_file_of_items_shows_nothing_that_was_hidden_by_hand(data):
    data.load("events", WITH_CHARGES)
    data.call("PATCH", "/items/P", {"hidden": True})
    data.call("PUT", "/items/V", {"attributes": {"title": "Sales tax"}, "hidden": True})
    data.load("items", "id,title,hidden\nB,Bank charges,true")
    assert "unhidden" not in data.load("items", "id,title\nP,Postage\nV,Sales tax\nB,Bank charges")
    assert all(data.get(f"/items/{item}")["hidden"] for item in "PVB")


def test_an_item_that_was_hidden_for_its_id_is_shown_though_it_has_got_a_title_since(data):
    assert data.load("events", "order_id,user,item\n1,ann,shipping")["hidden"] == {"shipping": "shipping"}
    data.load("events", ORDERS + "2,shipping,Ships of the World,1,2024-05-06,7")
    assert data.load("items", FEED + "shipping,Ships of the World,9")["unhidden"] == {"shipping": "Ships of the World"}


PRICED = "order_id,customer_id,sku,product name,quantity,price,date\n" + "".join(
    f"{k},ann,A{k},Lamp {k},1,5,2024-06-01\n" for k in range(8)
)


@pytest.mark.parametrize("large_from", [1, 5000])
def test_a_later_import_shows_an_item_of_stock_corrections_that_it_sells(data, monkeypatch, large_from):
    def hidden():
        return [item for item in ("B1", "B2", "B3", "P") if data.get(f"/items/{item}")["hidden"]]

    monkeypatch.setattr(imports, "SNAPSHOT_FROM_ROWS", large_from)
    corrections = "".join(f"9{k},,B{k},check,-4,0,2024-01-05\n" for k in (1, 2, 3))
    data.load("events", PRICED + corrections + "1,ann,P,Postage,1,5,2024-06-01", event_type="purchase")
    assert hidden() == ["B1", "B2", "B3", "P"]
    data.call("PATCH", "/items/B3", {"hidden": True})
    later = PRICED + (
        "20,bob,B1,Vase,1,5,2024-06-02\n"
        "94,,B2,found,4,0,2024-06-02\n"
        "21,bob,B2,Bowl,-1,5,2024-06-02\n"
        "20,bob,B3,Jug,1,5,2024-06-02\n"
        "20,bob,P,Parcel,1,5,2024-06-02\n"
    )
    assert "unhidden" not in data.load("events", later, event_type="view", dry_run=True)
    assert data.load("events", later, event_type="purchase", dry_run=True)["unhidden"] == {"B1": "Vase"}
    assert hidden() == ["B1", "B2", "B3", "P"]
    assert data.load("events", later, event_type="purchase")["unhidden"] == {"B1": "Vase"}
    assert hidden() == ["B2", "B3", "P"]

    second, first = data.ids("/imports")
    data.call("DELETE", f"/imports/{second}")
    assert hidden() == ["B1", "B2", "B3", "P"]
    data.call("DELETE", f"/imports/{first}")
    assert not {"B1", "B2", "P"} & set(data.ids("/items", n=100))
