import itertools
import json
import time

import jwt
import pytest

from tests.support.client import ROMANCE, SPACE, Dataset, explained, without_list_ids
from tests.support.servers import client_for, eventually, running

OPEN_TO_TOKENS = {
    ("get", "/users/{user}/recommendations"),
    ("get", "/recommendations"),
    ("post", "/recommendations"),
    ("post", "/pages"),
    ("get", "/items/{item}/neighbors"),
    ("get", "/users/{user}/segments"),
    ("post", "/events"),
    ("put", "/users/{user}/ratings/{item}"),
    ("delete", "/users/{user}/ratings/{item}"),
}
_names = (f"shop{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    with running("192.0.2.1", home=tmp_path_factory.mktemp("public"), api_key="secret", auto_train=False) as client:
        client.headers["Authorization"] = "Bearer secret"
        yield client


def shop_with(client, costs):
    shop = Dataset(client, next(_names)).with_films()
    for film, cost in zip(SPACE + ROMANCE, costs, strict=True):
        supplier = "acme" if film in SPACE else "globex"
        shop.call("PATCH", f"/items/{film}", {"attributes": {"cost": cost, "supplier": supplier}})
    shop.call("PUT", "", {"public_attributes": ["genres", "year"]})
    return shop.train()


@pytest.fixture(scope="module")
def shop(public):
    return shop_with(public, range(10, 18))


def holding(data, credential):
    client = client_for(data.client.base_url.port, headers={"Authorization": f"Bearer {credential}"})
    return Dataset(client, data.name)


def browser(data, user="s0", **request):
    return holding(data, data.call("POST", "/tokens", {"user": user, **request})["token"])


def test_a_token_is_let_into_its_own_routes_user_and_dataset_only(shop):
    page = browser(shop, event_types=["rating"])
    for path, operations in shop.client.get("/openapi.json").json()["paths"].items():
        for method in () if path.startswith("/health") else operations:
            url = path.replace("{user}", "s0")
            own, other = (
                page.client.request(method, url.replace("{dataset}", name) + "?unknown=1").status_code
                for name in (shop.name, "other")
            )
            allowed = (method, path.removeprefix("/v1/datasets/{dataset}")) in OPEN_TO_TOKENS
            assert (own, other) == (422 if allowed else 403, 403), (method, path)
    assert page.top("s0") == shop.top("s0")
    page.refusal(403, "GET", "/users/s1/recommendations")
    page.refusal(403, "POST", "/recommendations", {"user": "s1"})
    page.refusal(403, "PUT", "/users/s1/ratings/jedi", {"rating": 1})
    page.refusal(403, "DELETE", "/users/s1/ratings/jedi")


def test_a_token_adds_no_revenue(data):
    line = {"user": "ann", "item": "lamp", "type": "purchase", "order": "1"}
    timed = line | {"order": None, "time": int(time.time()) - 60}
    data.events(line | {"price": 500}, timed | {"price": 500})
    page = browser(data, "ann", event_types=["purchase"])
    assert "backend" in page.refusal(403, "POST", "/events", [line | {"order": "2", "price": 1}])
    for claim in (line | {"value": 400}, timed | {"value": 400}):
        page.events(claim)
        page.events(claim, claim)
        page.events(claim | {"id": str(claim["order"])})
    browser(data, "guest", event_types=["purchase"]).events(line | {"user": "guest", "value": 1000})
    data.call("POST", "/users/ann/merge", {"guest": "guest"})
    assert [(row["value"], row["price"]) for row in data.results("/users/ann/history")] == [(1, 500)] * 2


def test_a_guest_sends_only_its_own_events_of_the_named_types(shop):
    made = shop.call("POST", "/tokens", {"event_types": ["view"]})
    page, view = holding(shop, made["token"]), {"user": made["user"], "item": "amelie", "type": "view"}
    for status, change in [
        (403, {"type": "purchase"}),
        (403, {"user": "s0"}),
        (403, {"user": None, "order": "1"}),
        (404, {"item": "buy-my-pills"}),
        (422, {"value": 1e9}),
        (422, {"time": "2001-01-01"}),
    ]:
        page.refusal(status, "POST", "/events", [view, view | change])
    page.refusal(403, "PUT", f"/users/{made['user']}/ratings/jedi", {"rating": 5})
    page.refusal(422, "POST", "/events", [view] * 101)
    page.refusal(422, "POST", "/events", [view | {"order": "1", "value": 600}] * 2)
    page.refusal(413, "POST", "/events", " " * 70_000)
    page.events(view)
    assert shop.history(made["user"]) == [("amelie", "view", 1)]
    assert page.top(made["user"])[0] in ROMANCE


def test_a_rating_from_a_browser_is_within_the_scale_even_where_none_is_declared(shop):
    page = browser(shop, "rater", event_types=["rating"])
    assert "from 1 to 5" in page.refusal(422, "PUT", "/users/rater/ratings/jedi", {"rating": 1e6})
    page.rate("rater", "jedi", 5)
    page.call("DELETE", "/users/rater/ratings/jedi")


@pytest.mark.parametrize(
    "options",
    [
        lambda name: {"fields": [name]},
        lambda name: {"filter": f"year > 0 AND NOT `{name}` < 12"},
        lambda name: {"max_per": {name: 1}},
        lambda name: {"boosts": [{"filter": f"{name} < 12", "add": 1}]},
    ],
)
def test_a_private_attribute_cannot_be_told_from_one_that_does_not_exist(shop, options):
    page = browser(shop)
    private, absent = (page.refusal(422, "POST", "/recommendations", options(name)) for name in ("cost", "cosy"))
    assert private.replace("cost", "cosy") == absent
    assert page.call("POST", "/recommendations", options("year"))["results"]


def test_nothing_that_a_token_reads_depends_on_a_private_number(public):
    def answers(costs):
        page = browser(shop_with(public, costs))
        lists = [page.results("/users/s0/recommendations", model=m, explain=True, diversity=0.5) for m in models]
        return lists, page.results("/items/jedi/neighbors", model="content")

    models = ("auto", "content", "svd")
    assert answers(range(10, 18)) == answers([99, 3, 50, 7, 12, 80, 2, 41])


def test_a_model_that_uses_a_private_number_is_closed_to_tokens(shop):
    page = browser(shop)
    shop.model("by-cost", "content", attributes=["cost"])
    shop.call("PUT", "/scenarios/cheap", {"model": "by-cost"})
    page.refusal(403, "GET", "/users/s0/recommendations", model="by-cost")
    page.refusal(403, "GET", "/items/jedi/neighbors", model="by-cost")
    page.refusal(403, "GET", "/items/jedi/neighbors", measure="dot", on="attributes")
    page.refusal(403, "GET", "/users/s0/recommendations", scenario="cheap")


def test_numbers_about_users_are_private_too(public):
    shop = shop_with(public, range(10, 18))
    shop.load("users", "user_id,income,city\ns0,1000,Oslo\ns1,54321,Oslo\nr0,777,Rome\nnew,5000,Oslo")
    shop.model("by-income", "content", direction="users", attributes=["income"])
    page = browser(shop.train(), "new")
    page.refusal(403, "GET", "/users/new/recommendations", model="by-income")
    before = page.results("/users/new/recommendations")
    shop.call("PATCH", "/users/new", {"attributes": {"income": 90_000}})
    assert (page.results("/users/new/recommendations"), before[0]["source"]) == (before, "auto")


def test_an_unreleased_item_cannot_be_told_from_one_that_does_not_exist(shop):
    shop.call("PUT", "/items/soon", {"attributes": {"genres": ["Romance"]}, "available_from": "2200-01-01"})
    page = browser(shop, event_types=["view"])

    def replies(item):
        calls = [
            ("GET", f"/items/{item}/neighbors", None),
            ("POST", "/recommendations", {"model": "content", "history": [{"item": item}], "explain": True}),
            ("POST", "/events", [{"user": "s0", "item": item, "type": "view"}]),
        ]
        return [without_list_ids(page.send(*call).text).replace(item, "…") for call in calls]

    assert replies("soon") == replies("never")


def test_a_request_cannot_lift_a_scenarios_cap(shop):
    shop.call("PUT", "/scenarios/varied", {"max_per": {"genres": 1}})
    assert len(browser(shop).top("s0", scenario="varied", max_per="genres:99")) == 2


def test_popularity_answers_until_auto_has_forgotten_a_number_that_became_private(public):
    shop = shop_with(public, range(10, 18))
    page = browser(shop)
    shop.call("PUT", "", {"public_attributes": ["genres"]})
    assert {result["source"] for result in page.results("/users/s0/recommendations")} == {"popular"}
    shop.train()
    assert page.results("/users/s0/recommendations")[0]["source"] == "auto"


@pytest.mark.parametrize("model", ["auto", "content", "user-knn", "item-knn"])
def test_reasons_name_no_other_user_private_attribute_or_hidden_item_and_still_add_up(shop, model, monkeypatch):
    monkeypatch.setattr("app.engine.reasons.SHOWN", 1000)
    shop.call("PUT", "/items/sequel", {"attributes": {"title": "Unannounced", "genres": ["SciFi"]}, "hidden": True})
    boosts = [{"filter": 'supplier = "acme"', "add": 1}]
    shop.call("PUT", "/scenarios/home", {"fields": ["cost", "year"], "boosts": boosts, "explain": True})
    shop.events({"user": "s0", "item": "sequel", "type": "view"})
    request = {"user": "s0", "model": model, "scenario": "home"}
    whole = shop.send("POST", "/recommendations", request)
    assert "acme" in whole.text
    reply = browser(shop).send("POST", "/recommendations", request)
    assert [word for word in ("cost", "acme", "supplier", "neighbor", "Unannounced") if word in reply.text] == []
    for result, full in zip(reply.json()["results"], whole.json()["results"], strict=True):
        assert list(result["attributes"]) == ["year"]
        assert explained(full) == pytest.approx(result["score"])
        # What a token may see is as a key sees it, and `rest` holds the other reasons.
        assert all(reason in full["reasons"] for reason in result["reasons"] if reason["kind"] != "rest")
        assert sum(reason["contribution"] for reason in result["reasons"]) == pytest.approx(result["score"])


def test_a_token_ends_with_its_time_its_key_and_its_dataset(public):
    data = Dataset(public, next(_names))
    data.rate("a", "x", 5)
    made = public.post("/v1/keys", json={"scope": "read"}).json()
    backend = holding(data, made["key"])
    backend.refusal(403, "POST", "/tokens", {"event_types": ["view"]})
    brief, by_key, lasting = browser(data, "a", expires_in=1), browser(backend, "a"), browser(data, "a")
    eventually(lambda: brief.send("GET", "/users/a/recommendations").status_code == 401)
    assert by_key.top("a") == []
    public.delete(f"/v1/keys/{made['id']}")
    by_key.refusal(401, "GET", "/users/a/recommendations")
    assert lasting.top("a") == []
    data.call("DELETE", "")
    data.rate("a", "x", 5)
    lasting.refusal(401, "GET", "/users/a/recommendations")


@pytest.mark.parametrize("issuer", ["operator", "none", "\ud800", None, ["x"]])
def test_a_token_that_was_not_signed_here_is_refused(shop, issuer):
    claims = {"iss": issuer, "aud": shop.name, "sub": "s0", "exp": time.time() + 100, "events": []}
    payload = json.dumps(claims).encode()
    for token in (jwt.api_jws.encode(payload, "x" * 32), jwt.api_jws.encode(payload, None, "none")):
        holding(shop, token).refusal(401, "GET", "/users/s0/recommendations")


def test_no_token_is_made_until_the_public_attributes_are_named(films):
    assert "public_attributes" in films.refusal(409, "POST", "/tokens", {})
    films.call("PUT", "", {"public_attributes": []})
    # This server has no key, and restricts a token all the same.
    browser(films).refusal(403, "GET", "/users/s0/history")


def test_the_rate_limit_is_for_each_user_and_says_how_long_to_wait(tmp_path):
    with running(home=tmp_path, auto_train=False, token_requests_per_minute=3) as client:
        (data := Dataset(client, "d")).rate("a", "x", 5)
        replies = [browser(data, "a").send("GET", "/users/a/recommendations") for _ in range(4)]
        assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
        assert 1 <= int(replies[-1].headers["retry-after"]) <= 60
        assert browser(data, "b").top("b") == data.top("b") == ["x"]


def test_an_item_that_is_out_of_stock_has_alternatives_and_is_not_named(public):
    shop = shop_with(public, range(10, 18))
    shop.call("PUT", "", {"filter": "cost != 10"})
    token = shop.call("POST", "/tokens", {})["token"]
    browser = Dataset(client_for(public.base_url.port, headers={"Authorization": f"Bearer {token}"}), shop.name)
    assert browser.ids("/items/star-wars/neighbors")[0] in SPACE
    for model in ("item-knn", "content"):
        cart = {"history": [{"item": "star-wars"}], "model": model, "explain": True, "n": 1}
        [best] = browser.call("POST", "/recommendations", cart)["results"]
        assert (best["id"] in SPACE, [reason["kind"] for reason in best["reasons"]]) == (True, ["rest"])
