from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import segment


def test_a_rating_replaces_and_zero_is_a_rating(data):
    data.rate("a", "x", 5, time="2024-05-01T12:00:00+02:00")
    assert data.results("/users/a/history")[0]["time"] == "2024-05-01T10:00:00Z"
    data.rate("a", "x", 0, time=1_000_000_000)
    assert (data.history("a"), data.get("/users/a")["mean"], data.top("a")) == ([("x", "rating", 0)], 0, [])


def test_an_event_with_an_order_or_a_time_counts_once_however_it_arrives(data):
    bought = {"user": "a", "item": "x", "type": "purchase", "order": "o1", "value": 2}
    viewed = {"user": "a", "item": "x", "type": "view", "time": "2024-05-01"}
    for _ in range(2):
        data.events(bought, viewed)
    file = "user,item,type,order,quantity,time\na,x,purchase,o1,1,2024-05-02\na,x,purchase,o1,1,2024-05-02"
    result = data.load("events", file)
    assert [result[name] for name in ("read", "stored", "merged", "rejected", "replaced")] == [2, 1, 1, 0, 1]
    assert data.history("a") == [("x", "purchase", 2), ("x", "view", 1)]


def test_events_without_a_time_all_count_in_order_and_undated_file_rows_count_once(data):
    data.events(*({"user": "a", "item": item, "type": "view"} for item in "xxy"))
    assert [row[0] for row in data.history("a")] == ["y", "x", "x"]
    for _ in range(2):
        data.load("events", "user,item\nb,x")
    assert data.results("/users/b/history") == [{"item": "x", "type": "interaction", "value": 1, "time": None}]


def test_deleting_events_spares_ratings_unless_they_are_named(data):
    data.rate("a", "x", 4)
    data.events(*({"user": "a", "item": "x", "type": "view", "time": f"2024-05-0{day}"} for day in (1, 2, 3)))
    assert data.call("DELETE", "/events", since="2024-05-02", until="2024-05-03") == {"deleted": 1}
    assert data.call("DELETE", "/events", user="nobody") == {"deleted": 0}
    assert data.call("DELETE", "/events", user="a") == {"deleted": 2}
    assert data.call("DELETE", "/events", type="rating") == {"deleted": 1}


@pytest.mark.parametrize(
    "id_", ["a/neighbors", "007", "100%", "a%2Fb", "千と千尋", " a b ", "?x=1#y", "a+b", "\n", "x" * 256]
)
def test_any_id_works_in_every_path(data, id_):
    data.rate(id_, id_, 5)
    assert data.get(f"/items/{segment(id_)}")["id"] == id_ == data.get(f"/users/{segment(id_)}")["id"]
    assert data.top(id_, include_seen=True) == [id_]


def test_a_json_number_and_its_text_are_one_id(data):
    data.events(*({"user": user, "item": "x", "type": "view"} for user in (7, "7", "007")))
    assert data.ids("/users") == ["7", "007"]


def test_attributes_are_typed_by_their_first_value(data):
    attributes = {
        "title": "Heat",
        "kind": "film",
        "genres": ["a"],
        "year": 1995,
        "new": True,
        "v": [0.5, 1.5],
        "at": "2024-05-01T00:00:00Z",
    }
    assert data.call("PUT", "/items/x", {"attributes": attributes})["attributes"] == attributes
    assert list(data.get()["item_attributes"].values()) == [
        "text",
        "category",
        "tags",
        "number",
        "flag",
        "vector",
        "time",
    ]
    assert "item_attributes" in data.refusal(422, "PATCH", "/items/x", {"attributes": {"year": "soon"}})
    assert "'x'" in data.refusal(422, "PUT", "", {"item_attributes": {"kind": "number"}})
    data.call("PUT", "", {"item_attributes": {"year": "category"}})
    assert data.get("/items/x")["attributes"]["year"] == "1995"


def test_put_replaces_attributes_patch_merges_them_and_availability_stays(data):
    data.call("PUT", "/items/x", {"attributes": {"a": 1, "b": 2}, "hidden": True, "expires_at": "2030-01-01"})
    assert data.call("PATCH", "/items/x", {"attributes": {"a": None, "c": 3}})["attributes"] == {"b": 2, "c": 3}
    item = data.call("PUT", "/items/x", {"attributes": {"a": 5}})
    assert (item["attributes"], item["hidden"], item["expires_at"]) == ({"a": 5}, True, "2030-01-01T00:00:00Z")
    assert data.call("PATCH", "/items/x", {"expires_at": None})["expires_at"] is None


def test_a_deleted_item_keeps_its_history_unless_purged(data):
    data.rate("a", "x", 5)
    data.call("DELETE", "/items/x")
    data.refusal(404, "GET", "/items/x")
    assert (len(data.history("a")), data.ids("/items")) == (1, [])
    data.call("DELETE", "/items/x", purge=True)
    assert data.history("a") == []
    data.call("PUT", "/items/x")
    assert data.top("a") == ["x"]


def test_browsing_pages_and_searches(films):
    first = films.get("/items", n=5)
    rest = films.get("/items", n=5, cursor=first["next_cursor"])
    assert (len({item["id"] for item in first["results"] + rest["results"]}), "next_cursor" in rest) == (8, False)
    assert films.ids("/items", q="HILL nott") == ["notting-hill"]


def test_concurrent_writes_are_all_kept(data):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda k: data.rate(f"u{k % 10}", f"i{k // 10}", 3), range(100)))
    assert data.get()["counts"] == {"users": 10, "items": 10, "ratings": 100, "events": 0}


def test_a_column_of_zeros_and_ones_takes_other_numbers_later(data):
    data.load("items", "id,stock\na,1\nb,0")
    data.call("PUT", "", {"filter": "stock > 0"})
    data.call("PATCH", "/items/b", {"attributes": {"stock": 5}})
    assert (data.top("nobody"), data.get("/items/a")["attributes"]) == (["a", "b"], {"stock": 1})


def test_a_guest_is_merged_into_a_user_once(data):
    data.rate("u", "x", 1, time=200_000_000)
    data.rate("u", "y", 1, time=100_000_000)
    for item in "xyz":
        data.rate("g", item, 5, time=150_000_000)
    assert [data.call("POST", "/users/u/merge", {"guest": "g"})["merged"] for _ in range(2)] == [2, 0]
    assert (sorted(data.history("u")), data.ids("/users")) == (
        [("x", "rating", 1), ("y", "rating", 5), ("z", "rating", 5)],
        ["u"],
    )


@pytest.mark.parametrize(("name", "weight"), [("Refund", -1), ("view_item", 0.25), ("remove_from_cart", -0.25)])
def test_the_names_that_shops_use_are_not_taken_for_purchases(data, name, weight):
    data.events({"user": "a", "item": "x", "type": name})
    assert data.get()["event_types"][name.lower()]["weight"] == weight


@pytest.mark.parametrize("others", [0, 6000])
def test_an_old_export_does_not_overwrite_a_later_rating(data, others):
    data.rate("a", "dated", 5, time="2024-05-01")
    data.rate("a", "live", 5)
    data.rate("a", "older", 5, time="2019-05-01")
    data.rate("a", "typo", 5, time="2204-05-01")
    rows = [f"a,{item},1,2020-01-01" for item in ("dated", "live", "older", "typo")]
    rows += [f"u{k},other,3,2020-01-01" for k in range(others)]
    result = data.load("ratings", "\n".join(["user,item,rating,time", *rows]))
    assert [result[name] for name in ("stored", "replaced", "merged", "outdated")] == [2 + others, 2, 2, 2]
    assert data.events({"user": "a", "item": "dated", "type": "rating", "value": 2, "time": "2021-01-01"}) == {
        "stored": 0
    }
    assert {item: value for item, _, value in data.history("a")} == {"dated": 5, "live": 5, "older": 1, "typo": 1}
    assert data.get("/users/a")["mean"] == 3
    data.load("ratings", "user,item,rating\na,live,2\n")
    assert ("live", "rating", 2) in data.history("a")


def test_orders_whose_ids_share_a_checksum_are_two(data):
    for order, items in [("plumless", ["tea", "pot"]), ("buckeroo", ["tea", "jam"])]:
        data.events(*({"user": "a", "item": item, "type": "purchase", "order": order} for item in items))
        assert data.top("nobody")[0] in ("tea", "pot")
    assert data.get()["counts"]["events"] == 4
    data.model("pairs", "together")
    results = data.call("POST", "/recommendations", {"model": "pairs", "history": [{"item": "pot"}]})["results"]
    assert [result["id"] for result in results if result["source"] == "pairs"] == ["tea"]
