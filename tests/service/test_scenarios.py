"""The scenarios that every dataset has, and pages of them."""

import pytest

from tests.support.client import Dataset
from tests.support.servers import bearer
from tests.support.shops import open_shop, order


@pytest.fixture(scope="module")
def shop(server):
    data = open_shop(Dataset(server, "rows"))
    data.events(*order("cup-owner", ["teacup"], 5), *order("blue-owner", ["clock-blue"], 5))
    # Milk every week, and again yesterday. Toothpaste every 30 days, and none for 29. Tea weekly, but long ago.
    for item, days in [("milk", range(1, 90, 7)), ("toothpaste", (29, 59.5, 89)), ("tea", (60.5, 67.5, 74.5, 81.5))]:
        data.events(*(event for day in days for event in order("regular", [item], day + 0.25)))
    data.events({"user": "regular", "item": "fan", "type": "view"})
    data.events(*order("regular", ["trowel"], 40), {"user": "regular", "item": "trowel", "type": "refund"})
    data.call("PUT", "", {"public_attributes": ["price"]})
    return data.train()


def ask(data, **body):
    return data.call("POST", "/recommendations", body)


def ids(reply):
    return [result["id"] for result in reply["results"]]


def test_alternatives_and_complements_differ(shop):
    assert ids(ask(shop, scenario="similar", item="clock-red"))[0] == "clock-blue"
    assert ids(ask(shop, scenario="bought-together", item="clock-red")) == ["battery"]
    assert set(ids(ask(shop, scenario="bought-together", item="teapot"))) == {"teacup", "tea"}


@pytest.mark.parametrize("scenario", ["similar", "bought-together"])
def test_every_route_gives_an_items_row_alike(shop, scenario):
    posted = ids(ask(shop, scenario=scenario, item="teapot", user="cup-owner"))
    assert posted and "teacup" not in posted and "teapot" not in posted
    assert shop.top("cup-owner", scenario=scenario, item="teapot") == posted
    assert shop.ids("/recommendations", scenario=scenario, item="teapot", user="cup-owner") == posted
    assert shop.ids("/items/teapot/neighbors", scenario=scenario, user="cup-owner") == posted
    bulk = shop.call("POST", "/recommendations/bulk", {"users": ["cup-owner"], "scenario": scenario, "item": "teapot"})
    assert ids(bulk["results"][0]) == posted
    assert "teacup" in shop.top("cup-owner", scenario=scenario, item="teapot", include_seen=True)


def test_a_cart_gets_its_own_complements_whoever_is_signed_in(shop):
    for user in (None, "c2", "regular"):
        reply = ask(shop, scenario="cart", user=user, history=[{"item": "clock-red"}], n=3)
        assert ids(reply)[0] == "battery" and "clock-red" not in ids(reply)
    assert "cart is empty" in ask(shop, scenario="cart", user="c2")["note"]


def test_buy_again_puts_first_what_is_due_and_has_no_views_or_returns(shop):
    listed = shop.top("regular", scenario="buy-again")
    assert listed[0] == "toothpaste" and set(listed) == {"toothpaste", "milk", "tea"}
    assert shop.top("regular", only_seen=True) == listed
    assert "nothing to have again" in shop.get("/users/nobody/recommendations", scenario="buy-again")["note"]


def test_the_same_item_is_due_sooner_for_a_customer_with_a_quicker_rhythm(data):
    for user, quick, slow in [("a", "milk", "tea"), ("b", "tea", "milk")]:
        for item, days in [(quick, range(6, 60, 6)), (slow, range(6, 200, 20))]:
            data.events(*(event for day in days for event in order(user, [item], day)))
    data.train()
    assert (data.top("a", only_seen=True), data.top("b", only_seen=True)) == (["milk", "tea"], ["tea", "milk"])


def test_because_you_liked_names_its_anchor(shop, films):
    reply = shop.get("/users/blue-owner/recommendations", scenario="because-you-liked", explain=True)
    assert reply["anchor"] == {"id": "clock-blue", "title": "Blue Alarm Clock"} and ids(reply)[0] == "clock-red"
    films.rate("picky", "empire", 5)
    films.rate("picky", "titanic", 1)
    assert films.get("/users/picky/recommendations", scenario="because-you-liked")["anchor"]["id"] == "empire"
    films.call("PATCH", "/items/empire", {"hidden": True})
    reply = films.get("/users/picky/recommendations", scenario="because-you-liked")
    assert (reply["results"], "anchor" in reply) == ([], False) and "no favorite" in reply["note"]


def test_trending_and_new_are_live_and_need_no_training(data):
    open_shop(data)
    assert data.ids("/recommendations", scenario="trending")[0] == "fan"
    # Milk came with the first catalog and has never sold, which does not make it new.
    newest = data.ids("/recommendations", scenario="new")
    assert newest[0] == "fan" and "milk" not in newest
    data.call("PUT", "/items/lamp", {"attributes": {"title": "Lamp"}})
    data.call("PUT", "/items/antique", {"available_from": "2001-01-01"})
    newest = data.ids("/recommendations", scenario="new", n=20)
    assert (newest[:2], newest[-1]) == (["lamp", "fan"], "antique")


@pytest.mark.parametrize(
    ("scenario", "missing"),
    [("bought-together", "order"), ("cart", "order"), ("trending", "time"), ("new", "available_from")],
)
def test_a_scenario_says_what_the_data_lacks(films, scenario, missing):
    reply = ask(films, scenario=scenario, item="empire", history=[{"item": "jedi"}])
    assert reply["results"] == [] and missing in reply["note"]


@pytest.mark.parametrize(
    "scenario", ["home", "similar", "bought-together", "cart", "buy-again", "because-you-liked", "trending", "new"]
)
def test_the_reasons_of_every_scenario_add_up_with_little_left_over(shop, scenario):
    reply = ask(
        shop, scenario=scenario, user="cup-owner", item="clock-red", history=[{"item": "trowel"}], explain=True, n=1
    )
    [result] = reply["results"]
    named = sum(reason["contribution"] for reason in result["reasons"] if reason["kind"] != "rest")
    assert named == pytest.approx(result["score"], rel=1e-3)


def test_mistakes_are_named(shop):
    assert "Give `item`" in shop.refusal(422, "GET", "/recommendations", scenario="similar")
    assert "no item" in shop.refusal(404, "GET", "/recommendations", scenario="similar", item="nope")
    assert "only_seen" in shop.refusal(422, "GET", "/recommendations", scenario="cart", only_seen=True)
    assert "In row 2" in shop.refusal(422, "POST", "/pages", {"rows": [{}, {"filter": "colour = 1"}]})


def test_a_stored_scenario_takes_the_place_of_a_built_in_one_until_it_is_deleted(films):
    built_in = films.get("/scenarios/similar")
    assert built_in in films.get("/scenarios")["built_in"]
    films.call("PUT", "/scenarios/similar", built_in["options"] | {"n": 1})
    assert len(films.top("nobody", scenario="similar", item="empire")) == 1
    films.call("DELETE", "/scenarios/similar")
    assert films.get("/scenarios/similar") == built_in


def test_no_item_is_in_two_rows_of_a_page(shop):
    rows = [{"scenario": name, "n": 2} for name in ("similar", "bought-together", "home")] + [{"n": 9, "pin": ["fan"]}]
    page = shop.call("POST", "/pages", {"user": "blue-owner", "item": "teapot", "rows": rows})["rows"]
    listed = [item for row in page for item in ids(row)]
    assert len(listed) == len(set(listed)) == 9 and not {"teapot", "clock-blue"} & set(listed)
    assert ids(page[0]) == shop.top("blue-owner", scenario="similar", item="teapot", n=2, exclude="fan")
    assert ids(page[3])[0] == "fan"


def test_two_rows_of_favorites_have_different_anchors(shop):
    page = shop.call("POST", "/pages", {"user": "c0", "rows": [{"scenario": "because-you-liked", "n": 1}] * 3})["rows"]
    assert {row["anchor"]["id"] for row in page[:2]} == {"clock-red", "battery"} and "no favorite" in page[2]["note"]


def test_a_search_lists_matches_by_relevance_and_then_by_taste(shop):
    assert set(shop.ids("/recommendations", q="alram clocks")) == {"clock-red", "clock-blue"}
    assert shop.top("blue-owner", q="blue alarm clock")[0] == "clock-blue"
    assert shop.top("blue-owner", q="alarm", include_seen=False) == ["clock-red"]
    assert shop.ids("/recommendations", q="gard", filter="price > 6") == ["trowel"]
    assert "matches" in shop.get("/recommendations", q="zebra")["note"]


def test_scored_candidates_keep_their_order_where_it_is_clear(shop):
    scores = {"gloves": 9, "teapot": 8.99, "milk": 5, "tea": 1, "unknown": 99}
    candidates = [{"id": key, "score": score} for key, score in scores.items()]
    assert ids(ask(shop, user="cup-owner", candidates=candidates)) == ["teapot", "gloves", "milk", "tea"]
    assert "every candidate" in shop.refusal(422, "POST", "/recommendations", {"candidates": [*candidates, "fan"]})


def test_a_token_gets_rows_within_its_limits(data):
    open_shop(data).call("PUT", "", {"public_attributes": ["price"]})
    data.train().call("PATCH", "/items/clock-blue", {"hidden": True})
    headers = bearer(data.call("POST", "/tokens", {"user": "c0"})["token"])

    def page(**body):
        return data.client.post(f"{data.base}/pages", json=body, headers=headers)

    assert page(user="c0", item="teapot", rows=[{"scenario": "similar", "fields": ["price"]}]).status_code == 200
    assert page(user="c1", rows=[{}]).status_code == 403
    assert page(rows=[{}, {"fields": ["department"]}]).status_code == page(rows=[{"n": 101}]).status_code == 422
    assert page(item="clock-blue", rows=[{"scenario": "similar"}]).status_code == 404
    assert ids(page(rows=[{"q": "kitchen"}]).json()["rows"][0]) == [] != data.ids("/recommendations", q="kitchen")
    for path in ("/recommendations", "/items/teapot/neighbors"):
        assert data.client.get(data.base + path, params={"user": "c1"}, headers=headers).status_code == 403
