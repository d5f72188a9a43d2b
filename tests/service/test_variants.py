"""Sizes and colours of one product."""

import pytest

from tests.support.shops import order

ITEMS = """item_id,title,style,colour,stock
shirt-s,Shirt S,shirt,red,1
shirt-m,Shirt M,shirt,green,1
shirt-l,Shirt L,shirt,blue,1
tie-red,Tie Red,tie,red,1
tie-blue,Tie Blue,tie,blue,1
boots,Boots,,black,1
socks,Socks,,black,1
"""


@pytest.fixture
def shop(data):
    """Only the medium shirt has sold, always with the blue tie."""
    data.load("items", ITEMS)
    baskets = [["shirt-m", "tie-blue"], ["boots", "socks"], ["boots", "socks"]]
    data.events(*(event for k in range(30) for event in order(f"c{k}", baskets[k % 3], k + 1)))
    data.call("PUT", "", {"product_attribute": "style"})
    return data.train()


@pytest.mark.parametrize("model", ["auto", "popular", "item-knn", "content"])
def test_a_list_has_the_commonest_eligible_variant_of_each_product(shop, model):
    assert set(shop.top("nobody", model=model)) == {"shirt-m", "tie-blue", "boots", "socks"}
    assert set(shop.top("c1", model=model, filter='colour = "red"')) == {"shirt-s", "tie-red"}


def test_what_is_learned_from_one_variant_counts_for_the_others(shop):
    shop.events(*order("new", ["shirt-l"], 0))
    first, *others = shop.results("/users/new/recommendations", explain=True)
    assert first["id"] == "tie-blue" and {other["id"] for other in others} == {"boots", "socks"}
    assert first["because"][0]["id"] == "shirt-l"
    assert shop.top("nobody", scenario="bought-together", item="shirt-s") == ["tie-blue"]
    assert shop.ids("/items/shirt-l/neighbors") == ["tie-blue"]
    assert not any(item.startswith("shirt") for item in shop.top("nobody", scenario="similar", item="shirt-l"))
    scores = [r["score"] for r in shop.results("/users/new/predictions", item=["tie-red", "tie-blue"])]
    assert scores[0] == scores[1] == pytest.approx(first["score"])


def test_the_customers_own_variant_is_offered_again_and_named(shop):
    shop.events(*order("new", ["shirt-l"], 9))
    assert shop.top("new", scenario="buy-again") == ["shirt-l"]
    assert shop.get("/users/new/recommendations", scenario="because-you-liked")["anchor"]["id"] == "shirt-l"


def test_no_product_comes_twice_over_pages_rows_or_matches(shop):
    seen, cursor = [], ""
    while cursor is not None:
        reply = shop.get("/users/nobody/recommendations", n=1, cursor=cursor)
        seen, cursor = seen + [result["id"] for result in reply["results"]], reply.get("next_cursor")
    assert sorted(seen) == ["boots", "shirt-m", "socks", "tie-blue"]
    rows = shop.call("POST", "/pages", {"rows": [{"filter": 'colour = "red"'}, {}]})["rows"]
    assert {result["id"] for result in rows[1]["results"]} == {"boots", "socks"}
    assert shop.ids("/recommendations", q="tie red") == ["tie-red"]
    assert len(shop.ids("/recommendations", q="shirt")) == 1


def test_a_search_shows_the_variant_that_matches_best_and_then_the_users_own_or_the_commonest(shop):
    shop.call("PATCH", "/items/shirt-l", {"attributes": {"title": "Shirt Extra Large"}})
    shop.events(*order("tall", ["shirt-l"], 0))
    assert [shop.top(user, q="shirt") for user in ("nobody", "tall")] == [["shirt-m"], ["shirt-l"]]
    assert shop.top("nobody", q="tie") == ["tie-blue"]
    assert shop.top("tall", q="shirt s") == shop.top("tall", q="red shirt") == ["shirt-s"]
    assert shop.top("tall", q="shirt", filter='colour != "blue"') == ["shirt-m"]


def test_a_boost_chooses_its_variant(shop):
    reply = shop.call("POST", "/recommendations", {"boosts": [{"filter": 'colour = "red"', "add": 100}]})
    assert {result["id"] for result in reply["results"]} == {"shirt-s", "tie-red", "boots", "socks"}


def test_edits_regroup_at_once_and_stored_rows_stay_as_they_were(shop):
    shop.rate("rater", "shirt-s", 1)
    shop.rate("rater", "shirt-l", 5)
    shop.events(*order("both", ["shirt-s", "shirt-l"], 0))
    assert shop.get()["counts"] == {"users": 32, "items": 7, "ratings": 2, "events": 62}
    assert shop.get("/users/rater")["ratings"] == 2 and len(shop.history("both")) == 2
    assert shop.top("rater", only_seen=True) == ["shirt-l"]
    shop.call("PATCH", "/items/socks", {"attributes": {"style": "shirt"}})
    assert set(shop.top("both")) == {"tie-blue", "boots"}
    assert shop.top("nobody", model="popular")[0] == "socks"
    shop.call("PUT", "", {"product_attribute": None})
    assert len(shop.top("nobody")) == 7


def test_the_attribute_must_be_able_to_name_a_product(shop):
    assert "no attribute 'styl'" in shop.refusal(422, "PUT", "", {"product_attribute": "styl"})
    assert "tags" in shop.refusal(422, "PUT", "", {"product_attribute": "t", "item_attributes": {"t": "tags"}})


def test_an_evaluation_counts_any_variant_as_a_hit(data):
    data.load("items", ITEMS)
    sizes = ["shirt-s", "shirt-m", "shirt-l"]
    data.events(
        *(e for k in range(40) for e in [*order(f"c{k}", ["boots"], 50 - k), *order(f"c{k}", [sizes[k % 3]], 49.5 - k)])
    )
    data.call("PUT", "", {"product_attribute": "style"})
    options = {"models": ["popular"], "split": "user", "share": 0.5, "n": 4}
    [result] = data.call("POST", "/evaluations", options, wait=True)["result"]["results"]
    assert result["metrics"]["recall"]["value"] == 1
